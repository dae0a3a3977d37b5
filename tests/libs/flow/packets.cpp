// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/packets.hpp"

#include <arpa/inet.h>

#include <stdexcept>

namespace softdpu::test::flow {
namespace {

template <size_t N>
Bytes bytes_of(const std::array<uint8_t, N>& array) {
    return {array.begin(), array.end()};
}

void put16(Bytes& bytes, size_t at, uint16_t value) {
    bytes.at(at) = static_cast<uint8_t>(value >> 8);
    bytes.at(at + 1) = static_cast<uint8_t>(value);
}

// The two pseudo-headers differ only in order and in zeros, which the sum ignores.
Bytes sealed(const Segment& segment, const Bytes& addresses) {
    Bytes bytes = segment.bytes;
    if (!segment.checksum_at) return bytes;
    const Bytes pseudo = join({addresses, big(segment.protocol, 2), big(bytes.size(), 2)});
    const uint16_t sum = checksum(segment.protocol == IPPROTO_ICMP ? bytes : join({pseudo, bytes}));
    put16(bytes, *segment.checksum_at, sum == 0 && segment.protocol == IPPROTO_UDP ? 0xFFFF : sum);
    return bytes;
}

Segment tunnel_over_udp(uint16_t port, const Bytes& data) {
    return udp({.destination = port, .checksum = false}, data);
}

}  // namespace

Address6 address6(const char* text) {
    Address6 address{};
    if (inet_pton(AF_INET6, text, address.data()) != 1) throw std::invalid_argument(text);
    return address;
}

Bytes join(std::initializer_list<Bytes> parts) {
    Bytes whole;
    for (const Bytes& part : parts) whole.insert(whole.end(), part.begin(), part.end());
    return whole;
}

Bytes big(uint64_t value, size_t size) {
    Bytes bytes(size);
    for (size_t i = size; i-- > 0; value >>= 8) bytes[i] = static_cast<uint8_t>(value);
    return bytes;
}

Bytes payload(size_t size) {
    Bytes bytes(size);
    for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<uint8_t>(i + 1);
    return bytes;
}

uint16_t checksum(const Bytes& bytes) {
    uint32_t sum = 0;
    for (size_t i = 0; i < bytes.size(); ++i) sum += i % 2 == 0 ? bytes[i] << 8 : bytes[i];
    while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
    return static_cast<uint16_t>(~sum);
}

Segment udp(const Udp& header, const Bytes& data) {
    Segment segment{IPPROTO_UDP,
                    join({big(header.source, 2), big(header.destination, 2), big(8 + data.size(), 2), {0, 0}, data})};
    if (header.checksum) segment.checksum_at = 6;
    return segment;
}

Segment tcp(const Tcp& header, const Bytes& data) {
    return {IPPROTO_TCP,
            join({big(header.source, 2), big(header.destination, 2), big(header.sequence, 4),
                  big(header.acknowledged, 4), big((5 + header.options.size() / 4) << 12 | header.flags, 2),
                  big(8192, 2), big(0, 4), header.options, data}),
            16};
}

Segment icmp(const Icmp& header) {
    return {IPPROTO_ICMP, join({{header.type, header.code, 0, 0}, big(header.identifier, 2), {0, 1}, payload()}), 2};
}

Segment icmp6(const Icmp& header) { return {IPPROTO_ICMPV6, icmp(header).bytes, 2}; }

Segment extended(uint8_t type, Segment segment) {
    const uint8_t next = segment.extensions.empty() ? segment.protocol : segment.first_extension;
    segment.extensions = join({{next, 0, 0, type == IPPROTO_FRAGMENT, 0, 0, 0, 0}, segment.extensions});
    segment.first_extension = type;
    return segment;
}

Datagram ip4(const Ip4& header, const Segment& segment) {
    const Bytes addresses = join({big(header.source, 4), big(header.destination, 4)});
    const size_t size = 20 + header.options.size();
    Bytes head = join({big(0x40 | size / 4, 1), big(header.service, 1), big(size + segment.bytes.size(), 2),
                       big(header.identification, 2), big(header.fragment, 2), big(header.ttl, 1),
                       big(segment.protocol, 1), big(0, 2), addresses, header.options});
    put16(head, 10, checksum(head));
    return {0x0800, join({head, sealed(segment, addresses)})};
}

Datagram ip6(const Ip6& header, const Segment& segment) {
    const Bytes addresses = join({bytes_of(header.source), bytes_of(header.destination)});
    return {0x86DD, join({big(6U << 28 | header.traffic_class << 20 | header.label, 4),
                          big(segment.extensions.size() + segment.bytes.size(), 2),
                          big(segment.extensions.empty() ? segment.protocol : segment.first_extension, 1),
                          big(header.hops, 1), addresses, segment.extensions, sealed(segment, addresses)})};
}

Bytes eth(const Eth& header, const Datagram& datagram) {
    Bytes head = join({bytes_of(header.destination), bytes_of(header.source)});
    for (const Tag& tag : header.tags) head = join({head, big(tag.type, 2), big(tag.control, 2)});
    return join({head, big(datagram.type, 2), datagram.bytes});
}

Segment vxlan(uint32_t network, const Bytes& frame) {
    return tunnel_over_udp(4789, join({{8, 0, 0, 0}, big(network << 8, 4), frame}));
}

Segment vxlan_gpe(uint32_t network, uint8_t next, const Bytes& inner) {
    return tunnel_over_udp(4790, join({{0x0C, 0, 0, next}, big(network << 8, 4), inner}));
}

Segment geneve(uint32_t network, const Bytes& options, const Datagram& inner) {
    return tunnel_over_udp(
        6081, join({big(options.size() / 4 << 8, 2), big(inner.type, 2), big(network << 8, 4), options, inner.bytes}));
}

Segment gre(std::optional<uint32_t> key, const Datagram& inner) {
    return {IPPROTO_GRE,
            join({big(key ? 0x2000 : 0, 2), big(inner.type, 2), key ? big(*key, 4) : Bytes{}, inner.bytes})};
}

Segment gtp(uint32_t tunnel, std::optional<uint8_t> qfi, const Datagram& inner) {
    const Bytes rest = join({qfi ? Bytes{0, 0, 0, 0x85, 1, 0, *qfi, 0} : Bytes{}, inner.bytes});
    return tunnel_over_udp(2152, join({big(qfi ? 0x34FF : 0x30FF, 2), big(rest.size(), 2), big(tunnel, 4), rest}));
}

Segment mpls(const std::vector<uint32_t>& labels, const Bytes& inner) {
    Bytes stack;
    for (const uint32_t& label : labels) {
        stack = join({stack, big(label << 12 | (&label == &labels.back() ? 0x100 : 0) | 64, 4)});
    }
    return tunnel_over_udp(6635, join({stack, inner}));
}

Segment ip_in_ip(const Datagram& inner) {
    return {static_cast<uint8_t>(inner.type == 0x0800 ? IPPROTO_IPIP : IPPROTO_IPV6), inner.bytes};
}

std::vector<Bytes> menagerie() {
    const Bytes option = {1, 7, 1, 1, 9, 9, 9, 9};
    const Bytes tagged = eth({.tags = {{5}}}, ip6({}, tcp()));
    std::vector<Bytes> frames = {eth({}, {0x0806, payload(28)}),
                                 eth({}, ip4({}, icmp())),
                                 eth({}, ip6({}, icmp6({.type = 128}))),
                                 eth({.tags = {{1, 0x88A8}, {2}}}, ip4({.options = {1, 1, 1, 1}}, tcp())),
                                 eth({}, ip4({.fragment = 0x2000})),
                                 eth({}, ip6({}, extended(0, extended(60, udp()))))};
    for (const Segment& segment :
         {udp(), tcp({.options = {1, 1, 1, 1}}), Segment{IPPROTO_ESP, payload(32)}, vxlan(1, eth()), vxlan(1, tagged),
          vxlan_gpe(1, 1, ip4().bytes), geneve(1, option, {0x6558, eth()}), geneve(1, {}, ip6()), gre({}, ip4()),
          gre(1, {0x6558, tagged}), gtp(1, {}, ip4()), gtp(1, 9, ip6()), mpls({1, 2, 3}, ip4().bytes), ip_in_ip(ip4()),
          ip_in_ip(ip6())}) {
        frames.push_back(eth({}, ip4({}, segment)));
        frames.push_back(eth({.tags = {{3}}}, ip6({}, segment)));
    }
    return frames;
}

}  // namespace softdpu::test::flow
