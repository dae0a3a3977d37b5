// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <optional>

#include "runtime/base/life_cycle.hpp"
#include "runtime/netdev/reader.hpp"

namespace softdpu::netdev {

/// The open netdevs of one item of SOFTDPU_PORTS, and their readers. It can pass from one port to another while it
/// runs.
class Wiring {
public:
    /// Until `commit`, destroying the wiring leaves no trace of it.
    static Status open(uint16_t port_id, const PortSetting& setting, std::unique_ptr<Wiring>& wiring);
    Status commit();
    /// Gives the frames that are read from now on to `nic`.
    void connect(Nic& nic);

    /// Null for a side that has nothing to write to.
    Netdev* output(Exit side) const;

    void stop_reading();
    /// Ends the replays of regular files.
    void stop_replays();
    /// Begins those anew that `stop_replays` has ended, from the next `connect` on.
    Status restart_replays();

    const uint16_t port_id;
    const PortSetting setting;

private:
    struct Side {
        Exit exit;
        std::unique_ptr<Netdev> netdev{};
        std::optional<NetdevReader> reader{};
    };

    Wiring(uint16_t id, PortSetting item) : port_id(id), setting(std::move(item)) {}
    void start_reading(Side& side);

    OwnerProcess origin_;
    std::atomic<Nic*> owner_{nullptr};
    Side sides_[2] = {{Exit::kWire}, {Exit::kKernel}};
    std::optional<Hook> at_exit_;
};

}  // namespace softdpu::netdev
