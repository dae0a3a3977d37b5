// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rule/rss.hpp"

#include "runtime/base/api.hpp"

namespace softdpu::flow {

Status Rss::configure(const doca_flow_resource_rss_cfg& config, const RssKey& key) {
    if (config.nr_queues < 1 || config.nr_queues > kMaxQueues || config.queues_array == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE, "rss.nr_queues is {}; it must be from 1 to {}, with a queues_array",
                    config.nr_queues, kMaxQueues);
    }
    key_ = key;
    inner_ = config.inner_flags != 0;
    flags_ = inner_ ? config.inner_flags : config.outer_flags;
    if ((flags_ & DOCA_FLOW_RSS_AUTO) != 0)
        flags_ |= DOCA_FLOW_RSS_IPV4 | DOCA_FLOW_RSS_IPV6 | DOCA_FLOW_RSS_TCP | DOCA_FLOW_RSS_UDP;
    symmetric_ = number_of(config.rss_hash_func) == DOCA_FLOW_RSS_HASH_FUNCTION_SYMMETRIC_TOEPLITZ;
    queues_.assign(config.queues_array, config.queues_array + config.nr_queues);
    return DOCA_SUCCESS;
}

uint32_t Rss::hash(const Packet& packet) const {
    const int layer = inner_ && packet.layers[1].end != 0 ? 1 : 0;
    uint8_t input[36];
    size_t size = 0;
    // Appends a source field and the destination field after it. The destination's flag is `source << 1`.
    const auto add_pair = [&](HeaderId header, size_t offset, size_t width, uint32_t both, uint32_t source) {
        if (!packet.has(in_layer(header, layer))) return;
        const uint8_t* ends[] = {packet.bytes(in_layer(header, layer)) + offset, nullptr};
        ends[1] = ends[0] + width;
        if (symmetric_ && std::memcmp(ends[0], ends[1], width) > 0) std::swap(ends[0], ends[1]);
        for (int i = 0; i < 2; ++i) {
            if ((flags_ & (both | source << i)) == 0) continue;
            std::memcpy(input + size, ends[i], width);
            size += width;
        }
    };
    add_pair(kIp4, 12, 4, DOCA_FLOW_RSS_IPV4, DOCA_FLOW_RSS_IPV4_SRC);
    add_pair(kIp6, 8, 16, DOCA_FLOW_RSS_IPV6, DOCA_FLOW_RSS_IPV6_SRC);
    if (packet.bytes(kParsed)[layer * kPerLayer + kFragmented] == 0) {
        add_pair(kTcp, 0, 2, DOCA_FLOW_RSS_TCP, DOCA_FLOW_RSS_TCP_SRC);
        add_pair(kUdp, 0, 2, DOCA_FLOW_RSS_UDP, DOCA_FLOW_RSS_UDP_SRC);
    }
    if ((flags_ & DOCA_FLOW_RSS_ESP) != 0 && packet.has(kEsp)) {
        std::memcpy(input + size, packet.bytes(kEsp), 4);
        size += 4;
    }
    uint32_t sum = 0;
    for (size_t i = 0; i < size; ++i) {
        const uint64_t window = uint64_t{load32(&key_[i])} << 8 | key_[i + 4];
        for (uint32_t bits = input[i]; bits != 0; bits &= bits - 1)
            sum ^= static_cast<uint32_t>(window >> (__builtin_ctz(bits) + 1));
    }
    return sum;
}

}  // namespace softdpu::flow
