// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/packet/parse_graph.hpp"

namespace softdpu::flow {
namespace {

Sample sample(HeaderId header, uint32_t start = 0, Sample::Layers layers = Sample::kOuter) {
    return {header, static_cast<uint16_t>(start + size_of(header)), static_cast<uint8_t>(size_of(header)), layers};
}

}  // namespace

ParseGraph::ParseGraph() {
    // In the order of ParseNode.
    add_node({.length = {8}, .samples = {sample(kVxlan)}});
    add_node({.length = {8}, .next = {24, 8}, .samples = {sample(kVxlan)}});
    add_node({.length = {8, {2, 6}, 4}, .next = {16, 16}, .samples = {sample(kGeneve)}});
    add_node({.length = {8, {8, 8}, 8},
              .next = {0, 8},
              .samples = {sample(kPsp), sample(kPspCookie, 16), sample(kPspWords6, 24), sample(kPspWords8, 32)}});
    add_node({.length = {8}, .samples = {sample(kEsp)}});
    add_node({.length = {12}, .samples = {sample(kBth), sample(in_layer(kBth, 1), 0, Sample::kInner)}});

    const auto add_both_ips = [&](ParseNode from, uint32_t ip4, uint32_t ip6, bool starts_tunnel = true) {
        add_arc(from, ip4, {kIp4Node, starts_tunnel});
        add_arc(from, ip6, {kIp6Node, starts_tunnel});
    };
    add_both_ips(kMacNode, kTypeIp4, kTypeIp6, false);
    for (const ParseNode ip : {kIp4Node, kIp6Node}) {
        add_arc(ip, kProtocolTcp, {kTcpNode});
        add_arc(ip, kProtocolUdp, {kUdpNode});
        add_arc(ip, kProtocolIcmp, {kIcmpNode});
        add_arc(ip, kProtocolIcmp6, {kIcmpNode});
        add_arc(ip, kProtocolEsp, {kEspNode});
        add_arc(ip, kProtocolGre, {kGreNode});
        add_both_ips(ip, kProtocolIp4, kProtocolIp6);
    }
    for (const auto& [port, arc] : kUdpArcs) add_arc(kUdpNode, port, arc);
    for (const ParseNode tunnel : {kGreNode, kGeneveNode}) {
        add_arc(tunnel, kTypeEthernet, {kMacNode, true});
        add_both_ips(tunnel, kTypeIp4, kTypeIp6);
    }
    for (const ParseNode tunnel : {kGtpNode, kMplsNode}) add_both_ips(tunnel, kByVersion + 4, kByVersion + 6);
    add_arc(kVxlanNode, 0, {kMacNode, true});
    for (const uint32_t next : {uint8_t{0}, kGpeEthernet}) add_arc(kGpeNode, next, {kMacNode, true});
    add_both_ips(kGpeNode, kGpeIp4, kGpeIp6);
    add_both_ips(kPspNode, kProtocolIp4, kProtocolIp6);
}

const ParseGraph& ParseGraph::standard() {
    static const ParseGraph& graph = *new ParseGraph;
    return graph;
}

ParseNode ParseGraph::add_node(HeaderFormat format) {
    for (const Sample& each : format.samples) sampled_ |= bit_of(each.header);
    formats_.push_back(std::move(format));
    return static_cast<ParseNode>(kFirstFormatted + formats_.size() - 1);
}

void ParseGraph::add_arc(ParseNode from, uint32_t value, Arc arc) {
    const uint32_t key = key_of(from, value);
    slots_[find(key)] = {key, arc};
}

}  // namespace softdpu::flow
