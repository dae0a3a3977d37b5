// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <vector>

#include "libs/flow/packet/packet.hpp"
#include "runtime/base/status.hpp"

namespace softdpu::flow {

using RssKey = std::array<uint8_t, 40>;

/// The Toeplitz key that NVIDIA's cards use by default.
inline constexpr RssKey kDefaultRssKey{0x2c, 0xc6, 0x81, 0xd1, 0x5b, 0xdb, 0xf4, 0xf7, 0xfc, 0xa2,
                                       0x83, 0x19, 0xdb, 0x1a, 0x3e, 0x94, 0x6b, 0x9e, 0x38, 0xd9,
                                       0x2c, 0x9c, 0x03, 0xd1, 0xad, 0x99, 0x44, 0xa7, 0xd9, 0x56,
                                       0x3d, 0x59, 0x06, 0x3c, 0x25, 0xf3, 0xfc, 0x1f, 0xdc, 0x2a};

/// Spreads packets over the program's queues by their Toeplitz hash.
class Rss {
public:
    static constexpr int kMaxQueues = 1024;

    Status configure(const doca_flow_resource_rss_cfg& config, const RssKey& key);
    uint32_t hash(const Packet& packet) const;
    uint16_t queue_for(uint32_t hash) const { return queues_[hash % queues_.size()]; }
    const std::vector<uint16_t>& queues() const { return queues_; }

private:
    RssKey key_{};
    uint32_t flags_ = 0;
    bool inner_ = false;
    bool symmetric_ = false;
    std::vector<uint16_t> queues_;
};

}  // namespace softdpu::flow
