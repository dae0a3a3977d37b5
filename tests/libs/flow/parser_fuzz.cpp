// SPDX-License-Identifier: Apache-2.0
// Every header that the parser marks must lie inside the frame, and in the order that the actions rely on. That
// holds with any custom headers, and ESP and PSP must be safe on whatever the parser leaves.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include "libs/flow/crypto/envelope.hpp"
#include "libs/flow/crypto/esp.hpp"
#include "libs/flow/crypto/psp.hpp"
#include "libs/flow/packet/parse_graph.hpp"

namespace softdpu::flow {
namespace {

void require(bool holds) {
    if (!holds) std::abort();
}

/// Two custom headers and the arcs between them and the standard ones, all drawn from the bytes.
ParseGraph graph_from(std::span<const uint8_t> bytes) {
    size_t used = 0;
    const auto draw = [&](size_t count) {
        return static_cast<uint8_t>(bytes[bytes.size() - 1 - used++ % bytes.size()] % count);
    };
    const auto field = [&] { return BitField{draw(40), draw(BitField::kMaxWidth + 1)}; };
    const auto length = [&] {
        return Length{static_cast<uint16_t>(4 * draw(4)), field(), static_cast<uint16_t>(1 << draw(3))};
    };
    ParseGraph graph = ParseGraph::standard();
    for (size_t number = 0; number < 2; ++number) {
        HeaderFormat format{length(), field()};
        if (draw(2) != 0) format.options = {draw(8), length(), field()};
        format.samples.push_back(
            {nth(kSample0, number), static_cast<uint16_t>(1 + draw(12)), 4, static_cast<Sample::Layers>(1 + draw(3))});
        if (format.options) format.samples[0].option = draw(2);
        graph.add_node(format);
    }
    for (int count = 0; count < 6; ++count) {
        const auto from = static_cast<ParseNode>(draw(kFirstCustomNode + 2));
        const uint32_t value = std::array<uint32_t, 5>{0, 1, kProtocolUdp, kTypeIp4, kVxlanPort}[draw(5)];
        const auto to =
            static_cast<ParseNode>(std::min(+draw(2 * size_t{kFirstCustomNode}), kFirstCustomNode + draw(2)));
        if (from != kEspNode) graph.add_arc(from, value, {to, draw(4) == 0});
    }
    return graph;
}

/// Runs each edit on the packet as it came, and those that follow it in a gateway.
void check_edits(const Packet& parsed) {
    static const auto& association = *[] {
        AssociationSpec spec;
        spec.key.size = 16;
        auto* made = new SecurityAssociation;
        require(made->configure(spec) == DOCA_SUCCESS);
        return made;
    }();
    static PspReceiver::Pair pair;
    static const auto& receiver = *[] {
        pair.key.size = 16;
        auto* made = new PspReceiver;
        require(made->generate({&pair, 1}) == DOCA_SUCCESS);
        return made;
    }();
    static const auto& sender = *[] {
        auto* made = new PspSender;
        require(made->configure(pair.key) == DOCA_SUCCESS);
        return made;
    }();
    static std::vector<uint8_t> buffer(kHeadroom + kMaxFrame);
    const auto attempt = [&](auto&&... edits) {
        Packet packet = parsed;
        packet.buffer = buffer.data();
        // Half of the frames are changed in place.
        std::vector<uint8_t> own(parsed.data, parsed.data + parsed.length);
        if (parsed.length % 2 != 0) packet.data = own.data(), packet.room = 1;
        const auto apply = [&](auto& edit) {
            if (edit(packet) > EditResult::kSyndrome) return false;
            require(packet.length >= kEthLength && packet.length <= kMaxFrame);
            packet.refresh();
            return true;
        };
        std::ignore = (apply(edits) && ...);
    };
    const auto encrypt = [](Packet& packet) { return association.encrypt(packet, false); };
    const auto decrypt = [](Packet& packet) { return association.decrypt(packet, false); };
    for (const auto kind : {Envelope::Kind::kEsp, Envelope::Kind::kPsp, Envelope::Kind::kMarker}) {
        for (const bool is_tunnel : {false, true}) {
            const EncapHeader ethernet{.size = kEthLength, .type = 12};
            const auto remove = [&](Packet& packet) { return unwrap(packet, {kind, is_tunnel, false, 16}, ethernet); };
            attempt(remove);
            if (kind == Envelope::Kind::kEsp) attempt(encrypt, decrypt, remove);
        }
        const bool has_udp = kind == Envelope::Kind::kPsp;
        attempt([&](Packet& packet) { return wrap(packet, {kind, false, has_udp, 16}, {.size = 24}); });
    }
    attempt(decrypt);
    EncapHeader outer{.size = 50, .ip = kEthLength};
    store32(outer.bytes + 12, kTypeIp4 << 16 | 0x4500);
    outer.bytes[23] = kProtocolEsp;
    for (const bool is_tunnel : {false, true}) {
        const Envelope esp{Envelope::Kind::kEsp, is_tunnel, false, 16};
        attempt([&](Packet& packet) { return wrap(packet, esp, is_tunnel ? outer : EncapHeader{.size = kEspLength}); },
                encrypt, decrypt,
                [&](Packet& packet) { return unwrap(packet, esp, {.size = kEthLength, .type = 12}); });
    }
    const auto seal_for_receiver = [](Packet& packet) {
        if (packet.has(kPsp)) store32(make_writable(packet) + packet.at[kPsp] + 4, pair.spi);
        return sender.encrypt(packet);
    };
    attempt(
        seal_for_receiver, [](Packet& packet) { return receiver.decrypt(packet); },
        [](Packet& packet) { return unwrap(packet, {Envelope::Kind::kPsp, false, true, 16}, {}); });
    attempt([](Packet& packet) { return receiver.decrypt(packet); });
    attempt([](Packet& packet) { return decap(packet, {.size = kEthLength}); });
    attempt([](Packet& packet) { return translate_nat64(packet, packet.has(kIp4)); });
    attempt([](Packet& packet) {
        Rewrite rewrite(packet);
        for (size_t number = 0; number < 2; ++number) rewrite.set_word(nth(kSample0, number), 0, 0, htobe32(0xFF));
        return rewrite.finish(), EditResult::kDone;
    });
}

void check(const std::vector<uint8_t>& frame, const ParseGraph* graph) {
    if (frame.size() < kEthLength || frame.size() > kMaxFrame) return;
    Packet packet;
    packet.graph = graph;
    packet.data = frame.data();
    packet.length = static_cast<uint32_t>(frame.size());
    // The quick way for plain frames must find what the general one does.
    Packet general = packet;
    if (graph == nullptr) general.graph = &ParseGraph::standard();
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
    const size_t end = packet.layers[0].end != 0 ? packet.layers[0].end : frame.size();
    require(packet.payload <= end && packet.layers[1].end <= end);
    require(packet.layers[1].end == 0 || packet.layers[1].ip >= packet.payload);
    check_edits(packet);
}

// Chance seldom gets a type, a port and two lengths right at once, so this puts sound headers before the input.
std::vector<uint8_t> behind_headers(std::span<const uint8_t> input) {
    constexpr uint16_t kPorts[] = {kVxlanPort, kVxlanGpePort, kGenevePort, kGtpPort,
                                   kMplsPort,  kEspPort,      kPspPort,    kRocePort};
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
    if (size == 0) return 0;
    const ParseGraph custom = graph_from({data, size});
    for (const ParseGraph* graph : {static_cast<const ParseGraph*>(nullptr), &custom}) {
        check({data, data + size}, graph);
        check(behind_headers({data, size}), graph);
    }
    return 0;
}
