// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/action/rss.hpp"

namespace softdpu::flow {

uint32_t Rss::hash(const Packet& packet) const {
    const int layer = is_inner && packet.layers[1].end != 0 ? 1 : 0;
    const netdev::Toeplitz& table = *toeplitz;
    uint32_t sum = 0;
    size_t size = 0;
    const auto add_pair = [&](const uint8_t* source, auto width, uint32_t ends) {
        const uint8_t* destination = source + width;
        if (is_symmetric && std::memcmp(source, destination, width) > 0) std::swap(source, destination);
        if ((ends & kSource) != 0) sum ^= table.hash(source, width, std::exchange(size, size + width));
        if ((ends & kDestination) != 0) sum ^= table.hash(destination, width, std::exchange(size, size + width));
    };
    if (packet.has(in_layer(kIp4, layer))) {
        add_pair(packet.bytes(in_layer(kIp4, layer)) + 12, std::integral_constant<size_t, 4>(), ip4);
    } else if (packet.has(in_layer(kIp6, layer))) {
        add_pair(packet.bytes(in_layer(kIp6, layer)) + 8, std::integral_constant<size_t, 16>(), ip6);
    }
    const uint32_t ports =
        tcp * uint32_t{packet.has(in_layer(kTcp, layer))} + udp * uint32_t{packet.has(in_layer(kUdp, layer))};
    if (ports != kNeither && packet.bytes(kParsed)[layer * kPerLayer + kFragmented] == 0)
        add_pair(packet.data + packet.layers[layer].transport, std::integral_constant<size_t, 2>(), ports);
    if (hashes_spi && packet.has(kEsp)) sum ^= table.hash(packet.bytes(kEsp), 4, size);
    return sum;
}

}  // namespace softdpu::flow
