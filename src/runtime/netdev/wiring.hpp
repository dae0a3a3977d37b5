// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "runtime/base/life_cycle.hpp"
#include "runtime/netdev/reader.hpp"
#include "runtime/netdev/wire_claim.hpp"

namespace softdpu::netdev {

/// The open netdevs of one item of SOFTDPU_PORTS, their readers, and the claims on them. It can pass from one port to
/// another while it runs.
class Wiring {
public:
    /// Until `commit`, destroying the wiring leaves no trace of it.
    static Status open(const PortSetting& setting, const Role& role, std::unique_ptr<Wiring>& wiring);
    Wiring(const Wiring&) = delete;
    Wiring& operator=(const Wiring&) = delete;
    ~Wiring() { stop_reading(); }

    Status commit();
    /// Holds the netdevs for another function, or in another state. A failure changes nothing. If another process
    /// thereby wins the frames, this one has read its last.
    Status assign(const Role& role);
    /// Gives the frames that are read from now on to `nic`, and reads if the state allows.
    void connect(Nic& nic);

    /// Null for a side that has nothing to write to.
    Netdev* output(Exit side) const;

    void stop_reading();
    /// Ends the replays of regular files.
    void stop_replays();
    /// Begins those anew that `stop_replays` has ended, from the next `connect` on.
    Status restart_replays();

    const PortSetting setting;

private:
    struct Side {
        Exit exit;
        /// These outlast the netdev, so that their next holder finds it closed.
        std::deque<WireClaim> claims{};
        /// Whether other processes may read the netdev too, so that its one claim pauses and resumes the reader.
        bool takes_turns = false;
        std::unique_ptr<Netdev> netdev{};
        std::optional<NetdevReader> reader{};
    };

    Wiring(PortSetting item, const Role& role) : setting(std::move(item)), role_(role) {}
    Status open_side(Side& side, const NetdevSetting& item);
    void start_reading(Side& side);
    void change_claims(const Role& role);

    OwnerProcess origin_;
    Role role_;
    std::atomic<Nic*> owner_{nullptr};
    Side sides_[2] = {{Exit::kWire}, {Exit::kKernel}};
    std::optional<Hook> at_exit_;
};

}  // namespace softdpu::netdev
