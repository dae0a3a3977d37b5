// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>

#include "runtime/base/run_clock.hpp"
#include "runtime/netdev/nic.hpp"
#include "runtime/netdev/port_setting.hpp"

namespace softdpu::netdev {

/// Decides when a program is ready for the replay of a capture file. docs/using/flow-ports.md has the rules.
class ReplayGate {
public:
    /// `side` is where the file's frames come from.
    ReplayGate(const ReplaySetting& setting, Exit side) : setting_(setting), side_(side) {}

    /// Call it every few milliseconds. Returns what the replay still waits for, or nothing.
    std::optional<std::string> obstacle(const Nic::Activity& activity);

private:
    const ReplaySetting& setting_;
    Exit side_;
    std::optional<Nic::Activity> last_;
    RunClock::time_point changed_at_;
    /// The first poll since the rules last changed.
    std::optional<RunClock::time_point> polled_at_;
};

}  // namespace softdpu::netdev
