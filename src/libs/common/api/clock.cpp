// SPDX-License-Identifier: Apache-2.0
#include "libs/common/clock.hpp"

using namespace softdpu;

doca_error_t doca_clock_cap_nic_free_running_is_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [] {});
}

doca_error_t doca_clock_cap_nic_real_time_is_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [] {});
}

doca_error_t doca_clock_cap_nic_dpa_timer_is_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [] { return DOCA_ERROR_NOT_SUPPORTED; });
}

doca_error_t doca_clock_create(const doca_dev* dev, doca_clock** clock) {
    return api(NON_NULL(dev, clock), [&] {
        SOFTDPU_TRY(self(dev).check_open());
        *clock = new DeviceClock(const_cast<Device&>(self(dev)));
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_clock_destroy(doca_clock* clock) {
    return api(NON_NULL(clock), [&] { delete &self(clock); });
}

doca_error_t doca_clock_get_timestamp(const doca_clock* clock, uint64_t type, doca_clock_timespec_t* value) {
    return api(NON_NULL(clock, value), [&] { return DeviceClock::read(type, *value); });
}

doca_error_t doca_clock_get_crosstimestamp(const doca_clock* clock, uint64_t primary_type, uint64_t nic_type,
                                           doca_clock_timespec_t* primary, doca_clock_timespec_t* nic,
                                           uint64_t* margin) {
    return api(NON_NULL(clock, primary, nic, margin),
               [&] { return DeviceClock::read_pair(primary_type, nic_type, *primary, *nic, *margin); });
}
