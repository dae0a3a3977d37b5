// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/packet/packet.hpp"

namespace softdpu::flow {
namespace {

constexpr uint32_t kNoProtocol = 59;
constexpr int kMaxTags = 8;
constexpr int kMaxExtensions = 8;
constexpr int kMaxLabels = 16;

/// Parses one layer of a frame. The outer layer's parser goes on into a tunnel; a nested tunnel counts as payload.
template <int kLayer>
class LayerParser {
public:
    LayerParser(Packet& packet, uint32_t at, uint32_t end)
        : packet_(packet), parsed_(packet.metadata_bytes(kParsed) + size_t{kLayer} * kPerLayer), at_(at), end_(end) {}

    // Each step returns whether the rest of the frame is well formed.

    bool ethernet() {
        if (left() < kEthLength) return false;
        mark(own(kEth));
        at_ += size_of(kEth);
        int tags = 0;
        for (; is_tag(load16(here())) && tags < kMaxTags; ++tags, at_ += 4) {
            if (left() < 6) return false;
            if (tags < 2) mark(own(nth(kVlan0, tags)));
            parsed_[kL2Type] = tags == 0 ? kOneTag : kSeveralTags;
        }
        const uint32_t type = load16(here());
        at_ -= 2;
        mark(own(kEthType));
        at_ += size_of(kEthType);
        return network(type);
    }

    bool network(uint32_t type) {
        if (type == kTypeIp4) return ip4();
        return type != kTypeIp6 || ip6();
    }

private:
    static constexpr HeaderId own(HeaderId header) { return in_layer(header, kLayer); }
    static bool is_tag(uint32_t type) { return type == kTypeVlan || type == kTypeQinQ; }
    const uint8_t* here() const { return packet_.data + at_; }
    uint32_t left() const { return end_ - at_; }

    bool mark(HeaderId header) {
        if (left() < size_of(header)) return false;
        packet_.present |= bit_of(header);
        packet_.at[header] = static_cast<uint16_t>(at_);
        return true;
    }

    bool skip(uint32_t length) {
        if (length > left()) return false;
        at_ += length;
        return true;
    }

    bool ip4() {
        parsed_[kL3Type] = kIsIp4;
        if (!mark(own(kIp4))) return false;
        const uint8_t* ip = here();
        const uint32_t length = (ip[0] & 15U) * 4;
        const uint32_t total = load16(ip + 2);
        if (ip[0] >> 4 != 4 || length < size_of(kIp4) || total < length || total > left()) return false;
        end_ = at_ + total;
        at_ += length;
        const uint32_t fragment = load16(ip + 6) & 0x3FFFU;
        return transport(ip, (fragment & 0x1FFF) == 0 ? ip[9] : kNoProtocol, fragment != 0);
    }

    bool ip6() {
        parsed_[kL3Type] = kIsIp6;
        if (!mark(own(kIp6))) return false;
        const uint8_t* ip = here();
        at_ += size_of(kIp6);
        if (ip[0] >> 4 != 6 || load16(ip + 4) > left()) return false;
        end_ = at_ + load16(ip + 4);
        enum : uint8_t { kHopByHop = 0, kRouting = 43, kFragment = 44, kDestination = 60 };
        uint32_t protocol = ip[6];
        bool fragment = false;
        packet_.final_destinations[kLayer] = static_cast<uint16_t>(at_ - 16);
        for (int count = 0; count < kMaxExtensions; ++count) {
            if (protocol != kHopByHop && protocol != kRouting && protocol != kFragment && protocol != kDestination)
                break;
            const uint8_t* extension = here();
            if (left() < 8 || !skip(protocol == kFragment ? 8 : 8 + extension[1] * 8U)) return false;
            if (protocol == kRouting && extension[3] > 0 && extension[1] >= 2) {
                constexpr uint8_t kSegmentRouting = 4;  // Its list of segments is in reverse order.
                packet_.final_destinations[kLayer] =
                    static_cast<uint16_t>(extension[2] == kSegmentRouting ? extension + 8 - packet_.data : at_ - 16);
            }
            fragment |= protocol == kFragment;
            protocol = protocol == kFragment && load16(extension + 2) >= 8 ? kNoProtocol : extension[0];
        }
        return transport(ip, protocol, fragment);
    }

    bool transport(const uint8_t* ip, uint32_t protocol, bool fragment) {
        parsed_[kL3Ok] = 1;
        parsed_[kFragmented] = fragment ? 1 : 0;
        packet_.layers[kLayer] = {static_cast<uint16_t>(ip - packet_.data), static_cast<uint16_t>(at_),
                                  static_cast<uint16_t>(end_)};
        switch (protocol) {
            case kProtocolTcp:
                parsed_[kL4Type] = kIsTcp;
                mark(own(kPorts));
                return set_l4_ok(mark(own(kTcp)) && here()[12] >= 0x50 && (here()[12] >> 4) * 4U <= left());
            case kProtocolUdp:
                parsed_[kL4Type] = kIsUdp;
                mark(own(kPorts));
                if (!set_l4_ok(mark(own(kUdp)) && load16(here() + 4) >= 8 &&
                               (fragment || load16(here() + 4) <= left()))) {
                    return false;
                }
                break;
            case kProtocolIcmp:
            case kProtocolIcmp6:
                parsed_[kL4Type] = kIsIcmp;
                return set_l4_ok(mark(own(kIcmp)));
            case kProtocolEsp:
                parsed_[kL4Type] = kIsEsp;
                return kLayer > 0 || mark(kEsp);
            default:
                break;
        }
        if constexpr (kLayer == 0) {
            if (!fragment) return tunnel(protocol);
        }
        return true;
    }

    bool set_l4_ok(bool ok) {
        parsed_[kL4Ok] = ok ? 1 : 0;
        return ok;
    }

    bool tunnel(uint32_t protocol) {
        if (protocol == kProtocolIp4) return inner(kTypeIp4);
        if (protocol == kProtocolIp6) return inner(kTypeIp6);
        if (protocol == kProtocolGre) return gre();
        if (protocol != kProtocolUdp) return true;
        const uint32_t port = load16(here() + 2);
        at_ += size_of(kUdp);
        switch (port) {
            case kVxlanPort:
            case kVxlanGpePort:
                return vxlan(port == kVxlanGpePort);
            case kGenevePort:
                return geneve();
            case kGtpPort:
                return gtp();
            case kMplsPort:
                return mpls();
            default:
                return true;
        }
    }

    bool vxlan(bool extended) {
        if (!mark(kVxlan)) return false;
        constexpr uint32_t kTypes[] = {kTypeEthernet, kTypeIp4, kTypeIp6, kTypeEthernet};
        const uint32_t next = extended ? here()[3] : 0;
        at_ += size_of(kVxlan);
        return inner(next < std::size(kTypes) ? kTypes[next] : 0);
    }

    bool geneve() {
        const uint8_t* header = here();
        return mark(kGeneve) && skip(size_of(kGeneve) + (header[0] & 63U) * 4) && inner(load16(header + 2));
    }

    bool gre() {
        const uint8_t* header = here();
        if (!mark(kGre) || !skip((header[0] & 0x80) != 0 ? 8 : 4)) return false;
        if ((header[0] & 0x20) != 0 && !(mark(kGreKey) && skip(4))) return false;
        return skip((header[0] & 0x10) != 0 ? 4 : 0) && inner(load16(header + 2));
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
        return header[1] != kUserData || inner(type_by_version());
    }

    bool mpls() {
        for (int count = 0; count < kMaxLabels && left() >= 4; ++count) {
            if (count < kOption0 - kMpls0) mark(nth(kMpls0, count));
            at_ += 4;
            if ((here()[-2] & 1) != 0) return inner(type_by_version());
        }
        return false;
    }

    uint32_t type_by_version() const {
        const int version = left() > 0 ? here()[0] >> 4 : 0;
        if (version == 4) return kTypeIp4;
        return version == 6 ? kTypeIp6 : 0;
    }

    bool inner(uint32_t type) {
        packet_.payload = static_cast<uint16_t>(at_);
        LayerParser<1> parser(packet_, at_, end_);
        return type == kTypeEthernet ? parser.ethernet() : parser.network(type);
    }

    Packet& packet_;
    uint8_t* parsed_;
    uint32_t at_;
    uint32_t end_;
};

}  // namespace

// Flattening keeps the parser's position in registers. Otherwise each byte store, which may alias it, forces a reload.
[[gnu::flatten]] bool Packet::parse_by_layers() {
    present = 0;
    payload = 0;
    layers[0] = layers[1] = {};
    std::memset(metadata_bytes(kParsed), 0, size_t{2} * kPerLayer);
    return LayerParser<0>(*this, 0, length).ethernet();
}

bool Packet::parse_rest() { return parse_plain<false>() || parse_by_layers(); }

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
        sums[0] =
            parsed[kL3Ok] != 0 && has(in_layer(kIp4, layer)) && internet_sum(data + ip, start - ip) == 0xFFFF ? 1 : 0;
        sums[1] =
            summed && ((is_udp && load16(data + start + 6) == 0) || transport_sum(*this, layer) == 0xFFFF) ? 1 : 0;
    }
}

}  // namespace softdpu::flow
