// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_clock.h>

#include "runtime/device/device.hpp"

namespace softdpu {
class DeviceClock;
}
struct doca_clock : softdpu::Handle<doca_clock, softdpu::DeviceClock> {};

namespace softdpu {

/// Every device reports the kernel's time, so a clock only keeps its device open. Types are DOCA_CLOCK_* values.
class DeviceClock : public doca_clock {
public:
    explicit DeviceClock(Device& device) : device_(device) {}

    static Status read(uint64_t type, doca_clock_timespec_t& value);
    static Status read_pair(uint64_t primary_type, uint64_t nic_type, doca_clock_timespec_t& primary,
                            doca_clock_timespec_t& nic, uint64_t& margin);

private:
    UseGuard<Device> device_;
};

}  // namespace softdpu
