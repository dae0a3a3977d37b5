// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rule/field.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "runtime/base/text.hpp"

namespace softdpu::flow {
namespace {

using Print = Field::Print;
using When = Field::When;

struct StructMember {
    size_t offset;
    size_t size;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a member.
#define MEMBER(type, member) \
    StructMember { offsetof(type, member), sizeof(std::declval<type>().member) }
// NOLINTEND(bugprone-macro-parentheses)
#define OF_LAYER(member) MEMBER(doca_flow_header_format, member)
#define OF_TUNNEL(member) MEMBER(doca_flow_tun, member)
#define OF_PARSER(member) MEMBER(doca_flow_parser_meta, member)

class FieldTable {
public:
    FieldTable() {
        add_meta();
        add_parser_meta();
        add_layer(0, "outer.");
        add_tunnels();
        add_layer(1, "inner.");
    }

    std::vector<Field> fields;

private:
    /// Sets the name prefix, header and selector of the rows that follow.
    void group(std::string prefix, HeaderId header, When when = When::kAlways, uint32_t value = 0,
               uint32_t subtypes = UINT32_MAX) {
        common_.name = std::move(prefix);
        common_.slice.header = header;
        common_.when = when;
        common_.values = 1U << value;
        common_.subtypes = subtypes;
    }

    Field& row(std::string_view name, StructMember member, int first, int width, Print print = Print::kDecimal) {
        Field& field = fields.emplace_back(common_);
        field.name += name;
        field.slice.first = static_cast<uint16_t>(first);
        field.slice.width = static_cast<uint8_t>(width);
        field.offset = static_cast<uint16_t>(member.offset);
        field.size = static_cast<uint8_t>(member.size);
        field.print = print;
        return field;
    }

    void add_meta() {
        common_.part = FieldView::kMetaPart;
        group("meta.", kMeta);
        row("pkt_meta", {0, 4}, 0, 32, Print::kHex);
        for (int i = 1; i <= DOCA_FLOW_META_SCRATCH_PAD_MAX; ++i) {
            row(fmt::format("u32[{}]", i - 1), {size_t{4} * i, 4}, 32 * i, 32, Print::kHex);
        }
    }

    void add_parser_meta() {
        common_.part = FieldView::kParserPart;
        group("parser_meta.", kRandom);
        row("random.value", OF_PARSER(random), 0, 16);
        common_.big_endian = false;
        group("parser_meta.", kParsed);
        row("port_id", OF_PARSER(port_id), 8 * kPortId, 16);
        row("meter_color", OF_PARSER(meter_color), 8 * kColor, 8);
        row("outer_l2_type", OF_PARSER(outer_l2_type), 8 * kL2Type, 8);
        row("outer_l3_type", OF_PARSER(outer_l3_type), 8 * kL3Type, 8);
        row("outer_l4_type", OF_PARSER(outer_l4_type), 8 * kL4Type, 8);
        row("outer_ip_fragmented", OF_PARSER(outer_ip_fragmented), 8 * kFragmented, 8);
        row("outer_l3_ok", OF_PARSER(outer_l3_ok), 8 * kL3Ok, 8);
        row("outer_l4_ok", OF_PARSER(outer_l4_ok), 8 * kL4Ok, 8);
        row("inner_l2_type", OF_PARSER(inner_l2_type), 8 * (kPerLayer + kL2Type), 8);
        row("inner_l3_type", OF_PARSER(inner_l3_type), 8 * (kPerLayer + kL3Type), 8);
        row("inner_l4_type", OF_PARSER(inner_l4_type), 8 * (kPerLayer + kL4Type), 8);
        row("inner_ip_fragmented", OF_PARSER(inner_ip_fragmented), 8 * (kPerLayer + kFragmented), 8);
        row("inner_l3_ok", OF_PARSER(inner_l3_ok), 8 * (kPerLayer + kL3Ok), 8);
        row("inner_l4_ok", OF_PARSER(inner_l4_ok), 8 * (kPerLayer + kL4Ok), 8);
        group("parser_meta.", kChecksums);
        row("outer_ip4_checksum_ok", OF_PARSER(outer_ip4_checksum_ok), 0, 8);
        row("outer_l4_checksum_ok", OF_PARSER(outer_l4_checksum_ok), 8, 8);
        row("inner_ip4_checksum_ok", OF_PARSER(inner_ip4_checksum_ok), 16, 8);
        row("inner_l4_checksum_ok", OF_PARSER(inner_l4_checksum_ok), 24, 8);
        common_.big_endian = true;
    }

    void add_ports() {
        row("src_port", OF_LAYER(transport.src_port), 0, 16);
        row("dst_port", OF_LAYER(transport.dst_port), 16, 16);
    }

    void add_layer(int layer, const std::string& prefix) {
        common_.part = layer == 0 ? FieldView::kOuter : FieldView::kInner;
        const auto protocol = [&](const char* name, HeaderId header, When when = When::kAlways, uint32_t value = 0) {
            group(prefix + name + ".", in_layer(header, layer), when, value);
        };
        protocol("eth", kEth);
        row("dst_mac", OF_LAYER(eth.dst_mac), 0, 48, Print::kMac);
        row("src_mac", OF_LAYER(eth.src_mac), 48, 48, Print::kMac);
        protocol("eth_vlan0", kVlan0, When::kVlan, 0);
        row("tci", OF_LAYER(eth_vlan[0].tci), 16, 16);
        protocol("eth_vlan1", kVlan1, When::kVlan, 1);
        row("tci", OF_LAYER(eth_vlan[1].tci), 16, 16);
        protocol("eth", kEthType);
        row("type", OF_LAYER(eth.type), 16, 16, Print::kHex);
        protocol("ipv4", kIp4, When::kL3, DOCA_FLOW_L3_TYPE_IP4);
        row("version_ihl", OF_LAYER(ip4.version_ihl), 0, 8, Print::kHex);
        row("dscp_ecn", OF_LAYER(ip4.dscp_ecn), 8, 8);
        row("total_len", OF_LAYER(ip4.total_len), 16, 16);
        row("identification", OF_LAYER(ip4.identification), 32, 16);
        row("flags_fragment_offset", OF_LAYER(ip4.flags_fragment_offset), 48, 16, Print::kHex);
        row("ttl", OF_LAYER(ip4.ttl), 64, 8);
        row("next_proto", OF_LAYER(ip4.next_proto), 72, 8);
        row("src_ip", OF_LAYER(ip4.src_ip), 96, 32, Print::kIp);
        row("dst_ip", OF_LAYER(ip4.dst_ip), 128, 32, Print::kIp);
        protocol("ipv6", kIp6, When::kL3, DOCA_FLOW_L3_TYPE_IP6);
        row("traffic_class", OF_LAYER(ip6.traffic_class), 4, 8);
        row("flow_label", OF_LAYER(ip6.flow_label), 12, 20);
        row("payload_len", OF_LAYER(ip6.payload_len), 32, 16);
        row("next_proto", OF_LAYER(ip6.next_proto), 48, 8);
        row("hop_limit", OF_LAYER(ip6.hop_limit), 56, 8);
        row("src_ip", OF_LAYER(ip6.src_ip), 64, 128, Print::kIp);
        row("dst_ip", OF_LAYER(ip6.dst_ip), 192, 128, Print::kIp);
        protocol("transport", kPorts, When::kL4, DOCA_FLOW_L4_TYPE_EXT_TRANSPORT);
        add_ports();
        protocol("udp", kUdp, When::kL4, DOCA_FLOW_L4_TYPE_EXT_UDP);
        add_ports();
        protocol("tcp", kTcp, When::kL4, DOCA_FLOW_L4_TYPE_EXT_TCP);
        add_ports();
        row("seq_num", OF_LAYER(tcp.seq_num), 32, 32);
        row("ack_num", OF_LAYER(tcp.ack_num), 64, 32);
        row("data_offset", OF_LAYER(tcp.data_offset), 96, 4);
        row("flags", OF_LAYER(tcp.flags), 104, 8, Print::kHex);
        for (const auto kind : {DOCA_FLOW_L4_TYPE_EXT_ICMP, DOCA_FLOW_L4_TYPE_EXT_ICMP6}) {
            protocol(kind == DOCA_FLOW_L4_TYPE_EXT_ICMP ? "icmp4" : "icmp6", kIcmp, When::kL4, kind);
            row("type", OF_LAYER(icmp.type), 0, 8);
            row("code", OF_LAYER(icmp.code), 8, 8);
            row("ident", OF_LAYER(icmp.ident), 32, 16);
        }
    }

    void add_tunnels() {
        common_.part = FieldView::kTunnel;
        const auto protocol = [&](const std::string& name, HeaderId header, uint32_t type, int subtype = -1) {
            group("tunnel." + name + ".", header, When::kTunnel, type, subtype < 0 ? UINT32_MAX : 1U << subtype);
        };
        protocol("vxlan", kVxlan, DOCA_FLOW_TUN_VXLAN);
        row("vni", OF_TUNNEL(vxlan_tun_id), 32, 24);
        row("rsvd1", OF_TUNNEL(vxlan_tun_rsvd1), 56, 8);
        protocol("vxlan_gpe", kVxlan, DOCA_FLOW_TUN_VXLAN, DOCA_FLOW_TUN_EXT_VXLAN_GPE);
        row("flags", OF_TUNNEL(vxlan_gpe_flags), 0, 8, Print::kHex);
        row("next_proto", OF_TUNNEL(vxlan_gpe_next_protocol), 24, 8);
        protocol("vxlan_gbp", kVxlan, DOCA_FLOW_TUN_VXLAN, DOCA_FLOW_TUN_EXT_VXLAN_GBP);
        row("policy_id", OF_TUNNEL(vxlan_gbp_group_policy_id), 16, 16);
        protocol("gre", kGre, DOCA_FLOW_TUN_GRE);
        row("protocol", OF_TUNNEL(protocol), 16, 16, Print::kHex);
        protocol("gre", kGre, DOCA_FLOW_TUN_GRE, DOCA_FLOW_TUN_EXT_GRE_STANDARD);
        row("key_present", OF_TUNNEL(key_present), 2, 1);
        protocol("gre_key", kGreKey, DOCA_FLOW_TUN_GRE, DOCA_FLOW_TUN_EXT_GRE_STANDARD);
        row("value", OF_TUNNEL(gre_key), 0, 32);
        protocol("nvgre", kGreKey, DOCA_FLOW_TUN_GRE, DOCA_FLOW_TUN_EXT_GRE_NVGRE);
        row("nvgre_vs_id", OF_TUNNEL(nvgre_vs_id), 0, 24).shift = 8;
        row("nvgre_flow_id", OF_TUNNEL(nvgre_flow_id), 24, 8);
        protocol("gtp", kGtp, DOCA_FLOW_TUN_GTPU);
        row("teid", OF_TUNNEL(gtp_teid), 32, 32);
        protocol("gtp", kGtpMore, DOCA_FLOW_TUN_GTPU);
        row("next_ext_hdr_type", OF_TUNNEL(gtp_next_ext_hdr_type), 24, 8, Print::kHex);
        protocol("gtp", kGtpPsc, DOCA_FLOW_TUN_GTPU);
        row("ext_psc_qfi", OF_TUNNEL(gtp_ext_psc_qfi), 18, 6);
        protocol("esp", kEsp, DOCA_FLOW_TUN_ESP);
        row("spi", OF_TUNNEL(esp_spi), 0, 32);
        row("sn", OF_TUNNEL(esp_sn), 32, 32);
        protocol("geneve", kGeneve, DOCA_FLOW_TUN_GENEVE);
        row("ver_opt_len", OF_TUNNEL(geneve.ver_opt_len), 0, 8);
        row("o_c", OF_TUNNEL(geneve.o_c), 8, 8, Print::kHex);
        row("next_proto", OF_TUNNEL(geneve.next_proto), 16, 16, Print::kHex);
        row("vni", OF_TUNNEL(geneve.vni), 32, 24).shift = 8;
        for (size_t i = 0; i < DOCA_FLOW_MPLS_LABELS_MAX; ++i) {
            protocol(fmt::format("mpls[{}]", i), nth(kMpls0, i), DOCA_FLOW_TUN_MPLS_O_UDP);
            row("label", {OF_TUNNEL(mpls).offset + 4 * i, 4}, 0, 32, Print::kHex);
        }
    }

    Field common_;
};

#undef OF_PARSER
#undef OF_TUNNEL
#undef OF_LAYER
#undef MEMBER

void add_types(HeaderTypes& types, const FieldView& view) {
    const auto fill = [](uint32_t& type, uint32_t value) { type = type != 0 || value == UINT32_MAX ? type : value; };
    for (int layer = 0; layer < 2; ++layer) {
        const auto* format = static_cast<const doca_flow_header_format*>(view.parts[FieldView::kOuter + layer]);
        if (format == nullptr) continue;
        fill(types.vlans[layer], format->l2_valid_headers);
        fill(types.l3[layer], number_of(format->l3_type));
        fill(types.l4[layer], number_of(format->l4_type_ext));
    }
    if (const auto* tunnel = static_cast<const doca_flow_tun*>(view.parts[FieldView::kTunnel]);
        tunnel != nullptr && types.tunnel == 0) {
        fill(types.tunnel, number_of(tunnel->type));
        if (types.tunnel == DOCA_FLOW_TUN_VXLAN || types.tunnel == DOCA_FLOW_TUN_GRE)
            types.subtype = number_of(tunnel->vxlan_type);
    }
}

}  // namespace

FieldView::FieldView(const doca_flow_match* match) {
    if (match != nullptr) parts = {&match->meta, &match->parser_meta, &match->outer, &match->inner, &match->tun};
}

FieldView::FieldView(const doca_flow_actions* actions) {
    if (actions != nullptr) parts = {&actions->meta, nullptr, &actions->outer, nullptr, &actions->tun};
}

HeaderTypes::HeaderTypes(const FieldView& view, const FieldView& mask) {
    add_types(*this, view);
    add_types(*this, mask);
}

Status HeaderTypes::check() const {
    const uint32_t last_l4 = std::max(l4[0], l4[1]);
    const uint32_t last_subtype = tunnel == DOCA_FLOW_TUN_GRE ? 1 : 2;
    if (last_l4 == DOCA_FLOW_L4_TYPE_EXT_ROCE_V2 || tunnel == DOCA_FLOW_TUN_PSP) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "softdpu has no {} fields", tunnel == DOCA_FLOW_TUN_PSP ? "PSP" : "RoCE");
    }
    const auto unknown = [](const char* name, uint32_t value) {
        return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}, which DOCA does not define", name, value);
    };
    if (std::max(l3[0], l3[1]) > DOCA_FLOW_L3_TYPE_IP6) return unknown("l3_type", std::max(l3[0], l3[1]));
    if (last_l4 > DOCA_FLOW_L4_TYPE_EXT_ROCE_V2) return unknown("l4_type_ext", last_l4);
    if (tunnel >= DOCA_FLOW_TUN_MAX) return unknown("tun.type", tunnel);
    return subtype > last_subtype ? unknown("tun.vxlan_type or tun.gre_type", subtype) : DOCA_SUCCESS;
}

bool HeaderTypes::warn_of_ignored_fields(const FieldView& view) const {
    bool has_warned = false;
    const auto check_union = [&](uint32_t selector, const auto& members, const char* name) {
        const auto* bytes = reinterpret_cast<const uint8_t*>(&members);
        if (selector != 0 || std::all_of(bytes, bytes + sizeof(members), [](uint8_t byte) { return byte == 0; }))
            return;
        warn("fields are set but ignored, because their {} is not", name);
        has_warned = true;
    };
    for (int layer = 0; layer < 2; ++layer) {
        const auto* format = static_cast<const doca_flow_header_format*>(view.parts[FieldView::kOuter + layer]);
        if (format == nullptr) continue;
        check_union(l3[layer], format->ip6, "l3_type");
        check_union(l4[layer], format->tcp, "l4_type_ext");
    }
    if (const auto* given = static_cast<const doca_flow_tun*>(view.parts[FieldView::kTunnel]))
        check_union(tunnel, given->psp, "tun.type");
    return has_warned;
}

bool Field::is_in(const HeaderTypes& types) const {
    const int layer = part == FieldView::kInner ? 1 : 0;
    switch (when) {
        case When::kVlan:
            return (types.vlans[layer] & values) != 0;
        case When::kL3:
            return values == 1U << types.l3[layer];
        case When::kL4:
            return values == 1U << types.l4[layer];
        case When::kTunnel:
            return values == 1U << types.tunnel && (subtypes >> types.subtype & 1) != 0;
        default:
            return true;
    }
}

Bits Field::raw(const FieldView& view) const {
    if (view.parts[part] == nullptr) return 0;
    const uint8_t* bytes = static_cast<const uint8_t*>(view.parts[part]) + offset;
    if (size == 4 && big_endian) return load32(bytes);
    if (size == 2 && big_endian) return load16(bytes);
    static_assert(std::endian::native == std::endian::little);
    Bits member = 0;
    for (size_t i = 0; i < size; ++i) member = member << 8 | bytes[big_endian ? i : size - 1 - i];
    return member;
}

std::string Field::text(Bits value) const {
    if (print == Print::kDecimal) return fmt::format("{}", static_cast<uint64_t>(value));
    if (print == Print::kHex) return fmt::format("{:#x}", static_cast<uint64_t>(value));
    std::vector<uint8_t> bytes(slice.width / 8);
    for (size_t i = bytes.size(); i-- > 0; value >>= 8) bytes[i] = static_cast<uint8_t>(value);
    if (print == Print::kMac) return fmt::format("{:02x}", fmt::join(bytes, ":"));
    char address[INET6_ADDRSTRLEN] = "";
    ::inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), address, sizeof(address));
    return address;
}

std::span<const Field> all_fields() {
    static const FieldTable& table = *new FieldTable;
    return table.fields;
}

Status find_bits(const doca_flow_desc_field& named, uint32_t width, NamedBits& bits) {
    if (named.field_string == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "a field_string is null");
    const std::string_view name = named.field_string;
    const std::span<const Field> fields = all_fields();
    bits.shift = named.bit_offset;
    if (name == "meta.data" && named.bit_offset < 8 * DOCA_FLOW_META_MAX) {
        bits.field = &fields[named.bit_offset / 32];
        bits.shift %= 32;
    } else if (const auto found = std::ranges::find(fields, name, &Field::name); found != fields.end()) {
        bits.field = &*found;
    } else {
        return fail(DOCA_ERROR_INVALID_VALUE, "there is no field {}{}; names are like outer.ipv4.ttl", quote(name),
                    name == "meta.data" ? fmt::format(" with a bit {}", named.bit_offset) : "");
    }
    const Slice whole = bits.field->slice;
    if (width == 0 || uint64_t{bits.shift} + width > whole.width) {
        return fail(DOCA_ERROR_INVALID_VALUE, "{} has {} bits, which does not suit a width of {} from bit {}",
                    bits.field->name, whole.width, width, bits.shift);
    }
    bits.slice = {whole.header, static_cast<uint8_t>(width),
                  static_cast<uint16_t>(whole.first + whole.width - bits.shift - width)};
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
