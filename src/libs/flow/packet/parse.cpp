// SPDX-License-Identifier: Apache-2.0
#include <utility>

#include "libs/flow/packet/packet.hpp"
#include "libs/flow/packet/parse_graph.hpp"

namespace softdpu::flow {
namespace {

constexpr int kMaxHeaders = 24;
constexpr uint32_t kMaxOptions = 64;
constexpr int kMaxTags = 8;
constexpr int kMaxExtensions = 8;
constexpr int kMaxLabels = 16;

/// Walks a ParseGraph over a frame. It goes into one tunnel; a nested tunnel counts as payload.
class Parser {
public:
    Parser(Packet& packet, const ParseGraph& graph, bool takes_shortcuts)
        : packet_(packet),
          graph_(graph),
          takes_shortcuts_(takes_shortcuts),
          parsed_(packet.metadata_bytes(kParsed)),
          end_(packet.length) {}

    /// Returns whether the frame is well formed.
    bool run() {
        bool is_guess = false;
        ParseNode node = kMacNode;
        if (takes_shortcuts_ && packet_.parse_plain<true>(true)) {
            if (!packet_.has(kUdp)) return true;
            at_ = kEthLength + size_of(kIp4) + size_of(kUdp);
            end_ = packet_.layers[0].end;
            next_ = load16(here() - size_of(kUdp) + 2);
            stage_ = kTransport;
            node = kUdpNode;
        } else if (!enter(node) || !step(node)) {
            return false;
        }
        for (int count = 1; next_ != kEnd; ++count) {
            const Arc arc = graph_.arc(node, next_);
            is_guess |= arc.is_guess;
            // A tunnel can be removed even if its payload is of an unknown kind.
            const bool is_tunnel = arc.to != kNoNode ? arc.starts_tunnel : stage_ == kTunnel && node < kPspNode;
            if (is_tunnel && !start_tunnel()) break;
            node = arc.to;
            if (is_tunnel && node == kMacNode && takes_shortcuts_ && packet_.parse_plain<true, 1>()) break;
            if (count == kMaxHeaders || !enter(node)) break;
            next_ = kEnd;
            if (!step(node)) return is_guess;
        }
        return true;
    }

private:
    /// How far a layer has got. The rest of Flow counts on each layer having these at most once, and in this order.
    enum Stage : uint8_t { kStart, kLink, kNetwork, kTransport, kTunnel };
    static constexpr uint32_t kEnd = UINT32_MAX;

    HeaderId own(HeaderId header) const { return in_layer(header, layer_); }
    const uint8_t* here() const { return packet_.data + at_; }
    uint32_t left() const { return end_ - at_; }

    bool enter(ParseNode node) {
        if (node > kPspNode) return node != kNoNode;
        const Stage stage = node == kMacNode  ? kLink
                            : node < kTcpNode ? kNetwork
                            : node < kGreNode ? kTransport
                                              : kTunnel;
        if (stage == kTunnel ? layer_ != 0 || is_fragment_ : stage == kTransport && stage_ != kNetwork) return false;
        return std::exchange(stage_, stage) < stage;
    }

    bool start_tunnel() {
        if (layer_ != 0 || is_fragment_) return false;
        packet_.payload = static_cast<uint16_t>(at_);
        layer_ = 1;
        parsed_ += kPerLayer;
        stage_ = kStart;
        return true;
    }

    /// Marks a header and passes it. Sets `next_` if another may follow. Returns whether it is well formed.
    bool step(ParseNode& node) {
        if (node == kIpNode) node = version() == 6 ? kIp6Node : kIp4Node;
        if (node == kTcpNode || node == kUdpNode) return tcp_or_udp(node == kUdpNode ? 1 : 0);
        switch (node) {
            case kMacNode:
                return ethernet();
            case kIp4Node:
                return ip4();
            case kIp6Node:
                return ip6();
            case kIcmpNode:
                return icmp();
            case kGreNode:
                return gre();
            case kGtpNode:
                return gtp();
            case kMplsNode:
                return mpls();
            default:
                return formatted(graph_.format_of(node));
        }
    }

    void mark_at(HeaderId header, uint32_t at) {
        packet_.present |= bit_of(header);
        packet_.at[header] = static_cast<uint16_t>(at);
    }

    bool mark(HeaderId header, uint32_t size) {
        if (left() < size) return false;
        mark_at(header, at_);
        return true;
    }
    bool mark(HeaderId header) { return mark(header, size_of(header)); }
    bool mark_own(HeaderId header) { return mark(own(header), size_of(header)); }

    bool skip(uint32_t length) {
        if (length > left()) return false;
        at_ += length;
        return true;
    }

    uint32_t version() const { return left() > 0 ? here()[0] >> 4 : 0; }

    /// The field must lie in the frame, which has more than three bytes in front of any header but its first.
    uint32_t read(uint32_t start, BitField field) const {
        if (field.width == 0) return 0;
        const uint32_t end = field.end_byte();
        return load32(packet_.data + start + end - 4) >> (8 * end - field.offset - field.width) &
               ((1U << field.width) - 1);
    }

    /// 0 if the `room` does not hold the field.
    uint64_t length_at(uint32_t start, uint32_t room, const Length& length) const {
        if (length.field.end_byte() > room) return 0;
        return length.fixed + uint64_t{read(start, length.field)} * length.unit;
    }

    void take_samples(const HeaderFormat& format, uint32_t start, uint32_t size, std::optional<uint32_t> option) {
        for (const Sample& sample : format.samples) {
            if (sample.option == option && sample.end <= size && (sample.layers >> layer_ & 1) != 0 &&
                !packet_.has(sample.header))
                mark_at(sample.header, start + sample.end - sample.size);
        }
    }

    bool take_options(const HeaderFormat& format, const HeaderFormat::Options& options, uint32_t end) {
        for (uint32_t at = at_ + options.start, count = 0; at < end && count < kMaxOptions; ++count) {
            const uint64_t length = length_at(at, end - at, options.length);
            if (length == 0 || length > end - at || length < options.type.end_byte()) return false;
            take_samples(format, at, static_cast<uint32_t>(length), read(at, options.type));
            at += static_cast<uint32_t>(length);
        }
        return true;
    }

    bool formatted(const HeaderFormat& format) {
        const uint64_t length = length_at(at_, left(), format.length);
        const auto size = static_cast<uint32_t>(std::min<uint64_t>(length, left()));
        take_samples(format, at_, size, std::nullopt);
        if (length == 0 || length > size || size < format.next.end_byte()) return false;
        if (format.options && !take_options(format, *format.options, at_ + size)) return false;
        next_ = read(at_, format.next);
        return skip(size);
    }

    bool ethernet() {
        if (left() < kEthLength) return false;
        mark_own(kEth);
        at_ += size_of(kEth);
        for (int tags = 0; is_tag(load16(here())) && tags < kMaxTags; ++tags, at_ += 4) {
            if (left() < 6) return false;
            if (tags < 2) mark_at(own(nth(kVlan0, tags)), at_);
            parsed_[kL2Type] = tags == 0 ? kOneTag : kSeveralTags;
        }
        next_ = load16(here());
        mark_at(own(kEthType), at_ - 2);
        return skip(2);
    }

    bool ip4() {
        parsed_[kL3Type] = kIsIp4;
        if (!mark_own(kIp4)) return false;
        const uint8_t* ip = here();
        const uint32_t length = (ip[0] & 15U) * 4;
        const uint32_t total = load16(ip + 2);
        if (ip[0] >> 4 != 4 || length < size_of(kIp4) || total < length || total > left()) return false;
        end_ = at_ + total;
        at_ += length;
        const uint32_t fragment = load16(ip + 6) & 0x3FFFU;
        return end_ip(ip, (fragment & 0x1FFF) == 0 ? ip[9] : kEnd, fragment != 0);
    }

    bool ip6() {
        parsed_[kL3Type] = kIsIp6;
        if (!mark_own(kIp6)) return false;
        const uint8_t* ip = here();
        at_ += size_of(kIp6);
        if (ip[0] >> 4 != 6 || load16(ip + 4) > left()) return false;
        end_ = at_ + load16(ip + 4);
        uint32_t protocol = ip[6];
        bool fragment = false;
        packet_.final_destinations[layer_] = static_cast<uint16_t>(at_ - 16);
        for (int count = 0; count < kMaxExtensions && is_ip6_extension(protocol); ++count) {
            const uint8_t* extension = here();
            if (left() < 8 || !skip(protocol == kProtocolFragment ? 8 : 8 + extension[1] * 8U)) return false;
            if (protocol == kProtocolRouting && extension[3] > 0 && extension[1] >= 2) {
                constexpr uint8_t kSegmentRouting = 4;  // Its list of segments is in reverse order.
                packet_.final_destinations[layer_] =
                    static_cast<uint16_t>(extension[2] == kSegmentRouting ? extension + 8 - packet_.data : at_ - 16);
            }
            fragment |= protocol == kProtocolFragment;
            protocol = protocol == kProtocolFragment && load16(extension + 2) >= 8 ? kEnd : extension[0];
        }
        return end_ip(ip, protocol, fragment);
    }

    bool end_ip(const uint8_t* ip, uint32_t protocol, bool is_fragment) {
        parsed_[kL3Ok] = 1;
        parsed_[kFragmented] = is_fragment ? 1 : 0;
        if (protocol == kProtocolEsp) parsed_[kL4Type] = kIsEsp;
        packet_.layers[layer_] = {static_cast<uint16_t>(ip - packet_.data), static_cast<uint16_t>(at_),
                                  static_cast<uint16_t>(end_)};
        is_fragment_ = is_fragment;
        next_ = protocol;
        return true;
    }

    /// `udp` is 0 or 1. Traffic mixes the two at random, so no branch depends on it.
    bool tcp_or_udp(uint32_t udp) {
        static_assert(kUdp == kTcp + 1 && kIsUdp == kIsTcp + 1);
        parsed_[kL4Type] = static_cast<uint8_t>(kIsTcp + udp);
        packet_.layers[layer_].transport = static_cast<uint16_t>(at_);
        mark_own(kPorts);
        const uint32_t least = size_of(kTcp) - udp * (size_of(kTcp) - size_of(kUdp));
        if (!mark(nth(own(kTcp), udp), least)) return false;
        const uint32_t size = (here()[12 & (udp - 1)] >> 4U) * 4U * (1 - udp) + least * udp;
        const uint32_t stated = load16(here() + 4) * udp + size * (1 - udp);
        if (stated < least || (!is_fragment_ && stated > left()) || !skip(size)) return false;
        parsed_[kL4Ok] = 1;
        next_ = load16(here() - size + 2);
        return true;
    }

    bool icmp() {
        parsed_[kL4Type] = kIsIcmp;
        packet_.layers[layer_].transport = static_cast<uint16_t>(at_);
        if (!mark_own(kIcmp)) return false;
        parsed_[kL4Ok] = 1;
        return true;
    }

    bool gre() {
        const uint8_t* header = here();
        if (!mark(kGre) || !skip((header[0] & 0x80) != 0 ? 8 : 4)) return false;
        if ((header[0] & 0x20) != 0 && !(mark(kGreKey) && skip(4))) return false;
        next_ = load16(header + 2);
        return skip((header[0] & 0x10) != 0 ? 4 : 0);
    }

    bool gtp() {
        const uint8_t* header = here();
        if (!mark(kGtp)) return false;
        at_ += size_of(kGtp);
        if ((header[0] & 7) != 0 && !(mark(kGtpMore) && skip(4))) return false;
        for (int count = 0; (header[0] & 4) != 0 && here()[-1] != 0; ++count) {
            if (count == kMaxExtensions || left() < 4 || here()[0] == 0) return false;
            if (here()[-1] == kGtpSessionContainer) mark(kGtpPsc);
            if (!skip(here()[0] * 4U)) return false;
        }
        constexpr uint8_t kUserData = 255;
        if (header[1] == kUserData) next_ = ParseGraph::kByVersion + version();
        return true;
    }

    bool mpls() {
        for (int count = 0; count < kMaxLabels && left() >= 4; ++count) {
            if (count < kOption0 - kMpls0) mark(nth(kMpls0, count), 4);
            const uint32_t word = load32(here());
            at_ += 4;
            if ((word & 0x100) == 0) continue;
            next_ = graph_.arc(kMplsNode, word >> 12).to != kNoNode ? word >> 12 : ParseGraph::kByVersion + version();
            return true;
        }
        return false;
    }

    Packet& packet_;
    const ParseGraph& graph_;
    /// Whether plain layers are left to Packet::parse_plain.
    bool takes_shortcuts_;
    uint8_t* parsed_;
    uint32_t at_ = 0;
    uint32_t end_;
    uint32_t next_ = kEnd;
    int layer_ = 0;
    Stage stage_ = kStart;
    bool is_fragment_ = false;
};

}  // namespace

// Flattening keeps the parser's position in registers. Otherwise each byte store, which may alias it, forces a reload.
[[gnu::flatten]] bool Packet::parse_by_layers() {
    present = 0;
    payload = 0;
    layers[0] = layers[1] = {};
    std::memset(metadata_bytes(kParsed), 0, size_t{2} * kPerLayer);
    return Parser(*this, graph != nullptr ? *graph : ParseGraph::standard(), graph == nullptr).run();
}

bool Packet::parse_rest() { return (graph == nullptr && parse_plain<false>()) || parse_by_layers(); }

void Packet::find_options(std::span<const OptionHead> heads) {
    for (size_t i = 0; i < heads.size(); ++i) present &= ~bit_of(nth(kOption0, i));
    if (!has(kGeneve)) return;
    for (uint32_t next = at[kGeneve] + size_of(kGeneve); next + 4 <= payload;) {
        const uint32_t head = load32(data + next);
        const uint32_t end = next + 4 + (head & 31) * 4;
        for (size_t i = 0; i < heads.size() && end <= payload; ++i) {
            if ((head & heads[i].mask) != heads[i].value || has(nth(kOption0, i))) continue;
            present |= bit_of(nth(kOption0, i));
            at[kOption0 + i] = static_cast<uint16_t>(next);
        }
        next = end;
    }
}

uint16_t transport_sum(const Packet& packet, int layer) {
    const auto [ip, start, end] = packet.layers[layer];
    const bool is_tcp = packet.has(in_layer(kTcp, layer));
    const uint32_t room = end - start;
    const uint32_t length = is_tcp ? room : std::min<uint32_t>(room, load16(packet.data + start + 4));
    const uint32_t addresses =
        packet.has(in_layer(kIp4, layer))
            ? internet_sum(packet.data + ip + 12, 8)
            : internet_sum(packet.data + packet.final_destinations[layer], 16, internet_sum(packet.data + ip + 8, 16));
    return internet_sum(packet.data + start, length, addresses + length + (is_tcp ? kProtocolTcp : kProtocolUdp));
}

void Packet::verify_checksums() {
    if (has(kChecksums)) return;
    present |= bit_of(kChecksums);
    for (int layer = 0; layer < 2; ++layer) {
        const uint8_t* parsed = bytes(kParsed) + ptrdiff_t{layer} * kPerLayer;
        uint8_t* sums = metadata_bytes(kChecksums) + ptrdiff_t{layer} * 2;
        const auto [ip, start, end] = layers[layer];
        const bool is_udp = has(in_layer(kUdp, layer));
        const bool summed = parsed[kL4Ok] != 0 && parsed[kFragmented] == 0 && (is_udp || has(in_layer(kTcp, layer)));
        sums[0] = parsed[kL3Ok] != 0 && has(in_layer(kIp4, layer)) &&
                          internet_sum(data + ip, size_t{4} * (data[ip] & 15U)) == 0xFFFF
                      ? 1
                      : 0;
        sums[1] =
            summed && ((is_udp && load16(data + start + 6) == 0) || transport_sum(*this, layer) == 0xFFFF) ? 1 : 0;
    }
}

}  // namespace softdpu::flow
