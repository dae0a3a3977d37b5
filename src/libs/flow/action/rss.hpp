// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <vector>

#include "libs/flow/packet/packet.hpp"
#include "runtime/netdev/toeplitz.hpp"

namespace softdpu::flow {

/// Spreads packets over the program's queues by their Toeplitz hash.
struct Rss {
    /// Which of a header's source and destination are hashed.
    enum Ends : uint8_t { kNeither, kSource, kDestination, kBoth };

    uint32_t hash(const Packet& packet) const;
    uint16_t queue_for(uint32_t hash) const { return queues[hash % static_cast<uint32_t>(queues.size())]; }

    std::shared_ptr<const netdev::Toeplitz> toeplitz;
    std::vector<uint16_t> queues;
    uint8_t ip4 = kNeither;
    uint8_t ip6 = kNeither;
    uint8_t tcp = kNeither;
    uint8_t udp = kNeither;
    bool hashes_spi = false;
    /// Whether a tunnel's inner layer is hashed.
    bool is_inner = false;
    bool is_symmetric = false;
};

}  // namespace softdpu::flow
