// SPDX-License-Identifier: Apache-2.0
// Builds packets from the RFCs' layouts, with lengths and checksums filled in. It shares no code with the engine.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

namespace softdpu::test::flow {

using Bytes = std::vector<uint8_t>;
using Mac = std::array<uint8_t, 6>;
using Address6 = std::array<uint8_t, 16>;

constexpr uint32_t address4(uint32_t a, uint32_t b, uint32_t c, uint32_t d) { return a << 24 | b << 16 | c << 8 | d; }
Address6 address6(const char* text);

Bytes join(std::initializer_list<Bytes> parts);
/// The low `size` bytes of `value`, highest first.
Bytes big(uint64_t value, size_t size);
/// Bytes that count up.
Bytes payload(size_t size = 26);
/// RFC 1071.
uint16_t checksum(const Bytes& bytes);

/// What an IP header carries. That header fills in the checksum, since it supplies the pseudo-header.
struct Segment {
    uint8_t protocol;
    Bytes bytes;
    std::optional<size_t> checksum_at = {};
    Bytes extensions = {};  ///< IPv6's, of which the first has the type `first_extension`.
    uint8_t first_extension = 0;
};

/// What an Ethernet header carries.
struct Datagram {
    uint16_t type;
    Bytes bytes;
};

struct Udp {
    uint16_t source = 1234;
    uint16_t destination = 80;
    bool checksum = true;
};

struct Tcp {
    uint16_t source = 1234;
    uint16_t destination = 80;
    uint32_t sequence = 1000;
    uint32_t acknowledged = 2000;
    uint8_t flags = 0x10;
    Bytes options = {};
};

struct Icmp {
    uint8_t type = 8;
    uint8_t code = 0;
    uint16_t identifier = 7;
};

struct Ip4 {
    uint32_t source = address4(1, 2, 3, 4);
    uint32_t destination = address4(8, 8, 8, 8);
    uint8_t service = 0;
    uint16_t identification = 0;
    uint16_t fragment = 0;
    uint8_t ttl = 64;
    Bytes options = {};
};

struct Ip6 {
    Address6 source = address6("2001:db8::1");
    Address6 destination = address6("2001:db8::2");
    uint8_t traffic_class = 0;
    uint32_t label = 0;
    uint8_t hops = 64;
};

struct Tag {
    uint16_t control;
    uint16_t type = 0x8100;
};

struct Eth {
    Mac source = {2, 0, 0, 0, 0, 1};
    Mac destination = {2, 0, 0, 0, 0, 2};
    std::vector<Tag> tags = {};
};

Segment udp(const Udp& header = {}, const Bytes& data = payload());
Segment tcp(const Tcp& header = {}, const Bytes& data = payload());
Segment icmp(const Icmp& header = {});
Segment icmp6(const Icmp& header);
/// Puts an extension header of eight bytes first.
Segment extended(uint8_t type, Segment segment);
Datagram ip4(const Ip4& header = {}, const Segment& segment = udp());
Datagram ip6(const Ip6& header = {}, const Segment& segment = udp());
Bytes eth(const Eth& header = {}, const Datagram& datagram = ip4());

// Those over UDP have no checksum.
Segment vxlan(uint32_t network, const Bytes& frame);
Segment vxlan_gpe(uint32_t network, uint8_t next, const Bytes& inner);
Segment geneve(uint32_t network, const Bytes& options, const Datagram& inner);
Segment gre(std::optional<uint32_t> key, const Datagram& inner);
Segment gtp(uint32_t tunnel, std::optional<uint8_t> qfi, const Datagram& inner);
Segment mpls(const std::vector<uint32_t>& labels, const Bytes& inner);
Segment ip_in_ip(const Datagram& inner);

/// One of each kind of packet that the parser knows.
std::vector<Bytes> menagerie();

}  // namespace softdpu::test::flow
