// SPDX-License-Identifier: Apache-2.0
#include <doca_clock.h>

#include "runtime/device/device.hpp"

using namespace softdpu;

/// Every device reports the kernel's time, so a clock only keeps its device open.
struct doca_clock : Handle<doca_clock, doca_clock> {
    explicit doca_clock(Device& owner) : device(owner) {}

    UseGuard<Device> device;
};

namespace {

constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;

uint64_t read_cycle_counter() {
#ifdef __aarch64__
    uint64_t cycles = 0;
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(cycles) : : "memory");
    return cycles;
#else
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
#endif
}

Status check_clock_type(uint64_t type) {
    switch (type) {
        case DOCA_CLOCK_NIC_FREE_RUNNING:
        case DOCA_CLOCK_NIC_REAL_TIME:
        case DOCA_CLOCK_HOST_COUNTER_CYCLES:
        case DOCA_CLOCK_HOST_REAL_TIME:
        case DOCA_CLOCK_HOST_MONOTONIC:
        case DOCA_CLOCK_HOST_MONOTONIC_RAW:
            return DOCA_SUCCESS;
        case DOCA_CLOCK_NIC_DPA_TIMER:
            return unsupported("the DPA timer");
        default:
            return fail(DOCA_ERROR_NOT_SUPPORTED, "the clock type is {:#x}; it must be one DOCA_CLOCK_* value", type);
    }
}

/// Reads the clock: in cycles for the cycle counter, otherwise in nanoseconds.
uint64_t read_ticks(uint64_t type) {
    if (type == DOCA_CLOCK_HOST_COUNTER_CYCLES) return read_cycle_counter();
    clockid_t id = CLOCK_MONOTONIC_RAW;
    if (type == DOCA_CLOCK_HOST_MONOTONIC) id = CLOCK_MONOTONIC;
    if (type == DOCA_CLOCK_HOST_REAL_TIME || type == DOCA_CLOCK_NIC_REAL_TIME) id = CLOCK_REALTIME;
    timespec now{};
    ::clock_gettime(id, &now);
    return static_cast<uint64_t>(now.tv_sec) * kNanosecondsPerSecond + static_cast<uint64_t>(now.tv_nsec);
}

doca_clock_timespec_t timestamp_of(uint64_t type, uint64_t ticks) {
    if (type == DOCA_CLOCK_HOST_COUNTER_CYCLES) return {.counter = ticks};
    return {
        .ts = {static_cast<time_t>(ticks / kNanosecondsPerSecond), static_cast<long>(ticks % kNanosecondsPerSecond)}};
}

Status read_clock_pair(uint64_t primary_type, uint64_t nic_type, doca_clock_timespec_t& primary,
                       doca_clock_timespec_t& nic, uint64_t& margin) {
    SOFTDPU_TRY(check_clock_type(primary_type));
    SOFTDPU_TRY(check_clock_type(nic_type));
    if (nic_type >= DOCA_CLOCK_HOST_COUNTER_CYCLES) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the second clock type is {:#x}; it must be a DOCA_CLOCK_NIC_* value",
                    nic_type);
    }
    // Read the NIC clock between two reads of the primary. Keep the best of a few tries, since one may be preempted.
    constexpr int kBrackets = 3;
    margin = UINT64_MAX;
    for (int bracket = 0; bracket < kBrackets; ++bracket) {
        const uint64_t before = read_ticks(primary_type);
        const uint64_t inside = read_ticks(nic_type);
        const uint64_t half = (read_ticks(primary_type) - before) / 2;
        if (half >= margin) continue;
        margin = half + 1;
        primary = timestamp_of(primary_type, before + half);
        nic = timestamp_of(nic_type, inside);
    }
    return DOCA_SUCCESS;
}

}  // namespace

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
        *clock = new doca_clock(const_cast<Device&>(self(dev)));
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_clock_destroy(doca_clock* clock) {
    return api(NON_NULL(clock), [&] { delete clock; });
}

doca_error_t doca_clock_get_timestamp(const doca_clock* clock, uint64_t type, doca_clock_timespec_t* value) {
    return api(NON_NULL(clock, value), [&] {
        SOFTDPU_TRY(check_clock_type(type));
        *value = timestamp_of(type, read_ticks(type));
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_clock_get_crosstimestamp(const doca_clock* clock, uint64_t primary_type, uint64_t nic_type,
                                           doca_clock_timespec_t* primary, doca_clock_timespec_t* nic,
                                           uint64_t* margin) {
    return api(NON_NULL(clock, primary, nic, margin),
               [&] { return read_clock_pair(primary_type, nic_type, *primary, *nic, *margin); });
}
