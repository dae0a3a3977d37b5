// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <bus_vdev_driver.h>

#include <map>
#include <optional>
#include <span>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/device/device.hpp"

namespace softdpu::dpdk {

/// Maps each DPDK port to the DOCA device that it was probed from. Thread-safe, and never destroyed.
class PortTable {
public:
    static PortTable& instance();

    /// Creates a DPDK port for the device and for each representor, first those that `devargs` names. On failure, no
    /// new one remains.
    Status probe(Device& device, const char* devargs, std::span<doca_dev_rep* const> representors);
    /// For the vdev bus, which calls it for `probe` and for EAL's own devices.
    Status on_bus_probe(rte_vdev_device& vdev);

    Status device_of(uint16_t id, doca_dev*& device);
    Status first_id_of(const Device& device, uint16_t& id);
    Status open_representor(uint16_t id, const Device& device, doca_dev_rep*& representor);

private:
    struct ProbedPort {
        Device* device = nullptr;
        Representor* representor = nullptr;
        /// Whether EAL made the port, and no call has yet given it an open device.
        bool is_unclaimed = false;
    };

    Status plug(const ProbedPort& port, const std::string& devargs) SOFTDPU_REQUIRES(mutex_);
    Status find(uint16_t id, ProbedPort*& port) SOFTDPU_REQUIRES(mutex_);

    static inline constinit ProcessMutex mutex_;
    /// The process that made the first port.
    std::optional<OwnerProcess> origin_ SOFTDPU_GUARDED_BY(mutex_);
    /// A closed port stays here until DPDK gives its id to another of ours.
    std::map<uint16_t, ProbedPort> ports_ SOFTDPU_GUARDED_BY(mutex_);
    /// What `plug` is asking the bus for, and how that went.
    std::optional<ProbedPort> plugging_ SOFTDPU_GUARDED_BY(mutex_);
    Status plug_status_ SOFTDPU_GUARDED_BY(mutex_) = DOCA_SUCCESS;
};

}  // namespace softdpu::dpdk
