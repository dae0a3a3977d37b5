// SPDX-License-Identifier: Apache-2.0
// Every header that the parser marks must lie inside the frame, and in the order that the actions rely on.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include "libs/flow/packet/packet.hpp"

namespace softdpu::flow {
namespace {

void require(bool holds) {
    if (!holds) std::abort();
}

void check(const std::vector<uint8_t>& frame) {
    if (frame.size() < kEthLength || frame.size() > kMaxFrame) return;
    Packet packet;
    packet.data = frame.data();
    packet.length = static_cast<uint32_t>(frame.size());
    // The quick way for plain frames must find what the general one does.
    Packet general = packet;
    require(packet.parse() == general.parse_by_layers() && packet.present == general.present &&
            packet.payload == general.payload);
    require(std::ranges::equal(packet.metadata, general.metadata) &&
            std::memcmp(packet.layers, general.layers, sizeof(packet.layers)) == 0);
    for (int header = 0; header < kMeta; ++header)
        require(!packet.has(HeaderId(header)) || packet.at[header] == general.at[header]);
    packet.verify_checksums();
    const OptionHead any_option[] = {{0, 0}};
    packet.find_options(any_option);
    for (int index = 0; index < kMeta; ++index) {
        const auto header = static_cast<HeaderId>(index);
        if (!packet.has(header)) continue;
        const uint32_t size = header == kOption0 ? 4 + 4 * (frame.at(packet.at[header] + 3) & 31) : size_of(header);
        require(packet.at[header] + size <= frame.size());
    }
    for (const auto& layer : packet.layers) {
        require(layer.ip <= layer.transport && layer.transport <= layer.end && layer.end <= frame.size());
    }
    require(packet.payload <= packet.layers[0].end && packet.layers[1].end <= packet.layers[0].end);
    require(packet.layers[1].end == 0 || packet.layers[1].ip >= packet.payload);
}

// Chance seldom gets a type, a port and two lengths right at once, so this puts sound headers before the input.
std::vector<uint8_t> behind_headers(std::span<const uint8_t> input) {
    constexpr uint16_t kPorts[] = {kVxlanPort, kVxlanGpePort, kGenevePort, kGtpPort, kMplsPort};
    const bool over_udp = input[0] >= 256 - std::size(kPorts);
    std::vector<uint8_t> frame((over_udp ? 42 : 34) + input.size() - 1);
    std::ranges::copy_backward(input.subspan(1), frame.end());
    const auto put = [&](size_t at, size_t value) {
        frame[at] = static_cast<uint8_t>(value >> 8);
        frame[at + 1] = static_cast<uint8_t>(value);
    };
    put(12, kTypeIp4);
    put(14, 0x4500);
    put(16, frame.size() - 14);
    put(22, over_udp ? kProtocolUdp : input[0]);
    if (over_udp) {
        put(36, kPorts[255 - input[0]]);
        put(38, frame.size() - 34);
    }
    return frame;
}

}  // namespace
}  // namespace softdpu::flow

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace softdpu::flow;
    check({data, data + size});
    if (size > 0) check(behind_headers({data, size}));
    return 0;
}
