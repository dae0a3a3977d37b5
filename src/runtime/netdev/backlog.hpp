// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/netdev/nic.hpp"

namespace softdpu::netdev {

/// Holds copies of the frames that a replaying thread could not deliver for lack of room. The thread must not wait
/// where it learns of that, in a read-side section, so it offers them again before its next burst.
class Backlog {
public:
    /// That of this thread, while its frames can wait. Otherwise null.
    static __thread Backlog* current __attribute__((tls_model("initial-exec")));

    bool empty() const { return held_.entries.empty(); }
    /// Whether frames wait for this destination, which later ones must not overtake.
    bool holds(const Destination& destination) const;
    /// The frames have no `offload`.
    void add(const Destination& destination, std::span<const Frame> frames);
    /// Offers all frames again, and returns whether some were taken. This must be `current`.
    bool retry();
    /// Counts all frames as dropped.
    void abandon();
    /// Names what the oldest frame waits for.
    std::string obstacle() const;

private:
    struct Entry {
        Destination destination;
        Frame frame;
        size_t offset;
    };
    /// Emptying keeps the memory, so a replay soon stops allocating.
    struct Store {
        void clear();

        std::vector<Entry> entries;
        std::vector<uint8_t> bytes;
    };

    Store held_;
    Store retried_;
};

}  // namespace softdpu::netdev
