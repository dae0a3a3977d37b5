// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/packet/field.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

namespace softdpu::flow {
namespace {

class FieldTable {
public:
    FieldTable() {
        add_metadata();
        add_layer(0, "outer.");
        add_tunnels();
        add_layer(1, "inner.");
        add_samples();
    }

    std::vector<Field> fields;

private:
    using enum Field::Kind;

    /// Sets the name's prefix and the header of the rows that follow.
    void group(std::string prefix, HeaderId header) {
        prefix_ = std::move(prefix);
        header_ = header;
    }

    Field& row(const std::string& name, int first, int width, Field::Kind kind = kNumber) {
        return fields.emplace_back(Field{prefix_ + name,
                                         {header_, static_cast<uint8_t>(width), static_cast<uint16_t>(first)},
                                         kind,
                                         kind == kAddress || (kind == kPort && header_ % kLayerHeaders != kPorts)});
    }

    void add_metadata() {
        group("meta.", kMeta);
        row("pkt_meta", 0, 32, kFlags);
        for (int i = 0; i < 10; ++i) row(fmt::format("u32[{}]", i), 32 * (i + 1), 32, kFlags);
        row("mark", 8 * kMarkOffset, 24, kFlags);
        group("parser_meta.", kTime);
        row("utc.time", 0, 64, kFlags);
        group("parser_meta.", kRandom);
        row("random.value", 0, 16);
        group("parser_meta.", kParsed);
        row("port_id", 8 * kPortId, 16);
        row("meter_color", 8 * kColor, 8);
        row("ipsec_syndrome", 8 * kIpsecSyndrome, 8);
        row("ipsec_ar_syndrome", 8 * kReplaySyndrome, 8);
        row("psp_syndrome", 8 * kPspSyndrome, 8);
        for (int layer = 0; layer < 2; ++layer) {
            const std::string prefix = layer == 0 ? "parser_meta.outer_" : "parser_meta.inner_";
            group(prefix, kParsed);
            int byte = layer * kPerLayer;
            for (const char* name : {"l2_type", "l3_type", "l4_type", "ip_fragmented", "l3_ok", "l4_ok"})
                row(name, 8 * byte++, 8);
            group(prefix, kChecksums);
            row("ip4_checksum_ok", 16 * layer, 8);
            row("l4_checksum_ok", 16 * layer + 8, 8);
        }
    }

    void add_layer(int layer, const std::string& prefix) {
        const auto protocol = [&](const char* name, HeaderId header) {
            group(prefix + name + ".", in_layer(header, layer));
        };
        const auto add_ports = [&](const char* name, HeaderId header) {
            protocol(name, header);
            row("src_port", 0, 16, kPort);
            row("dst_port", 16, 16, kPort);
        };
        protocol("eth", kEth);
        row("dst_mac", 0, 48, kMac);
        row("src_mac", 48, 48, kMac);
        protocol("eth_vlan0", kVlan0);
        row("tci", 16, 16).names_flow = true;
        protocol("eth_vlan1", kVlan1);
        row("tci", 16, 16).names_flow = true;
        protocol("eth", kEthType);
        row("type", 16, 16, kFlags);
        protocol("ipv4", kIp4);
        row("version_ihl", 0, 8, kFlags);
        row("dscp_ecn", 8, 8);
        row("total_len", 16, 16);
        row("identification", 32, 16);
        row("flags_fragment_offset", 48, 16, kFlags);
        row("ttl", 64, 8).names_flow = true;
        row("next_proto", 72, 8).names_flow = true;
        row("src_ip", 96, 32, kAddress);
        row("dst_ip", 128, 32, kAddress);
        protocol("ipv6", kIp6);
        row("traffic_class", 4, 8);
        row("flow_label", 12, 20);
        row("payload_len", 32, 16);
        row("next_proto", 48, 8).names_flow = true;
        row("hop_limit", 56, 8).names_flow = true;
        row("src_ip", 64, 128, kAddress);
        row("dst_ip", 192, 128, kAddress);
        add_ports("transport", kPorts);
        add_ports("udp", kUdp);
        add_ports("tcp", kTcp);
        row("seq_num", 32, 32);
        row("ack_num", 64, 32);
        row("data_offset", 96, 4);
        row("flags", 104, 8, kFlags);
        for (const char* name : {"icmp4", "icmp6"}) {
            protocol(name, kIcmp);
            row("type", 0, 8);
            row("code", 8, 8);
            row("ident", 32, 16);
        }
        protocol("roce_v2.bth", kBth);
        row("opcode", 0, 8, kFlags);
        row("sempt", 8, 8, kFlags);
        row("pkey", 16, 16, kFlags);
        row("flags0", 32, 8, kFlags);
        row("dest_qp", 40, 24).names_flow = true;
        row("flags1", 64, 8, kFlags);
        row("psn", 72, 24);
    }

    void add_tunnels() {
        group("tunnel.", kVxlan);
        row("vxlan.vni", 32, 24).names_flow = true;
        row("vxlan.rsvd1", 56, 8);
        row("vxlan_gpe.flags", 0, 8, kFlags);
        row("vxlan_gpe.next_proto", 24, 8);
        row("vxlan_gbp.policy_id", 16, 16);
        group("tunnel.gre.", kGre);
        row("protocol", 16, 16, kFlags);
        row("key_present", 2, 1);
        group("tunnel.", kGreKey);
        row("gre_key.value", 0, 32);
        row("nvgre.nvgre_vs_id", 0, 24);
        row("nvgre.nvgre_flow_id", 24, 8);
        group("tunnel.gtp.", kGtp);
        row("teid", 32, 32).names_flow = true;
        group("tunnel.gtp.", kGtpMore);
        row("next_ext_hdr_type", 24, 8, kFlags);
        group("tunnel.gtp.", kGtpPsc);
        row("ext_psc_qfi", 18, 6);
        group("tunnel.esp.", kEsp);
        row("spi", 0, 32).names_flow = true;
        row("sn", 32, 32).names_flow = true;
        group("tunnel.psp.", kPsp);
        row("nexthdr", 0, 8);
        row("hdrextlen", 8, 8);
        row("res_cryptofst", 16, 8);
        row("s_d_ver_v", 24, 8, kFlags);
        row("spi", 32, 32).names_flow = true;
        row("iv", 64, 64, kFlags);
        group("tunnel.psp.", kPspCookie);
        row("vc", 0, 64, kFlags);
        for (int word = 6; word < 10; ++word) {
            group("tunnel.psp.", word < 8 ? kPspWords6 : kPspWords8);
            row(fmt::format("dw{}", word), word % 2 * 32, 32, kFlags);
        }
        group("tunnel.geneve.", kGeneve);
        row("ver_opt_len", 0, 8);
        row("o_c", 8, 8, kFlags);
        row("next_proto", 16, 16, kFlags).names_flow = true;
        row("vni", 32, 24).names_flow = true;
        for (int i = 0; i < kOption0 - kMpls0; ++i) {
            group(fmt::format("tunnel.mpls[{}].", i), nth(kMpls0, i));
            row("label", 0, 32, kFlags);
        }
    }

    void add_samples() {
        for (size_t i = 0; i < kSamples; ++i) {
            group(fmt::format("flex.sample[{}]", i), kPresence);
            row(".valid", presence_of(nth(kSample0, i)).first, 1);
        }
        for (size_t i = 0; i < kSamples; ++i) {
            group(fmt::format("flex.sample[{}]", i), nth(kSample0, i));
            row("", 0, 0, kFlags).names_flow = true;
        }
    }

    std::string prefix_;
    HeaderId header_ = kEth;
};

FieldTable& field_table() {
    static FieldTable& table = *new FieldTable;
    return table;
}

}  // namespace

std::string Field::text(Bits value) const {
    if (kind == Kind::kNumber || kind == Kind::kPort) return fmt::format("{}", static_cast<uint64_t>(value));
    if (kind == Kind::kFlags) return fmt::format("{:#x}", value);
    std::vector<uint8_t> bytes(slice.width / 8);
    for (size_t i = bytes.size(); i-- > 0; value >>= 8) bytes[i] = static_cast<uint8_t>(value);
    if (kind == Kind::kMac) return fmt::format("{:02x}", fmt::join(bytes, ":"));
    char address[INET6_ADDRSTRLEN] = "";
    ::inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), address, sizeof(address));
    return address;
}

std::span<const Field> all_fields() { return field_table().fields; }

Field& sample_field(size_t number) { return std::span(field_table().fields).last(kSamples)[number]; }

const Field* find_field(std::string_view name) {
    const std::span<const Field> fields = all_fields();
    const auto found = std::ranges::find(fields, name, &Field::name);
    return found != fields.end() ? &*found : nullptr;
}

}  // namespace softdpu::flow
