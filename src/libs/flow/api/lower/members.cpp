// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/api/lower/members.hpp"

#include <fmt/format.h>

#include "runtime/base/text.hpp"

namespace softdpu::flow {
namespace {

// The parser writes DOCA's own numbers.
static_assert(+kOneTag == DOCA_FLOW_L2_META_SINGLE_VLAN && +kSeveralTags == DOCA_FLOW_L2_META_MULTI_VLAN);
static_assert(+kIsIp4 == DOCA_FLOW_L3_META_IPV4 && +kIsIp6 == DOCA_FLOW_L3_META_IPV6);
static_assert(+kIsTcp == DOCA_FLOW_L4_META_TCP && +kIsUdp == DOCA_FLOW_L4_META_UDP &&
              +kIsIcmp == DOCA_FLOW_L4_META_ICMP && +kIsEsp == DOCA_FLOW_L4_META_ESP);

using When = Member::When;

struct Extent {
    size_t offset;
    size_t size;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a member.
#define MEMBER(type, member) \
    Extent { offsetof(type, member), sizeof(std::declval<type>().member) }
// NOLINTEND(bugprone-macro-parentheses)
#define OF_TUNNEL(member) MEMBER(doca_flow_tun, member)
#define OF_LAYER(member) MEMBER(doca_flow_header_format, member)
/// For a member that has its field's name.
#define LAYER_ROW(header, member) row(#member, OF_LAYER(header.member))
#define PARSER_ROW(member) row(#member, MEMBER(doca_flow_parser_meta, member))

class MemberTable {
public:
    MemberTable() {
        add_metadata();
        add_layer(StructView::kOuter, "outer.");
        add_tunnels();
        add_layer(StructView::kInner, "inner.");
        // Descriptors and conditions can name a field that has no member.
        group("", When::kNever);
        for (const Field& field : all_fields()) {
            if (std::ranges::count(members, &field, &Member::field) == 0) row(field.name, {0, 0});
        }
        standard_count = members.size();
    }

    std::vector<Member> members;
    size_t standard_count = 0;

private:
    /// Sets the name's prefix and the selector of the rows that follow.
    void group(std::string prefix, When when = When::kAlways, uint32_t value = 0, int subtype = -1) {
        prefix_ = std::move(prefix);
        common_.when = when;
        common_.values = 1U << value;
        common_.subtypes = subtype < 0 ? UINT32_MAX : 1U << subtype;
    }

    Member& row(const std::string& name, Extent extent) {
        Member& member = members.emplace_back(common_);
        member.field = find_field(prefix_ + name);
        member.slice = member.field->slice;
        member.offset = static_cast<uint16_t>(extent.offset);
        member.size = static_cast<uint8_t>(extent.size);
        return member;
    }

    void add_metadata() {
        common_.part = StructView::kMetaPart;
        group("meta.");
        row("pkt_meta", {0, 4});
        for (size_t i = 0; i < DOCA_FLOW_META_SCRATCH_PAD_MAX; ++i) row(fmt::format("u32[{}]", i), {4 * (i + 1), 4});
        common_.part = StructView::kParserPart;
        group("parser_meta.");
        row("random.value", MEMBER(doca_flow_parser_meta, random));
        common_.big_endian = false;
        PARSER_ROW(port_id);
        PARSER_ROW(meter_color);
        PARSER_ROW(ipsec_syndrome);
        PARSER_ROW(ipsec_ar_syndrome);
        PARSER_ROW(psp_syndrome);
        PARSER_ROW(outer_l2_type);
        PARSER_ROW(outer_l3_type);
        PARSER_ROW(outer_l4_type);
        PARSER_ROW(outer_ip_fragmented);
        PARSER_ROW(outer_l3_ok);
        PARSER_ROW(outer_l4_ok);
        PARSER_ROW(inner_l2_type);
        PARSER_ROW(inner_l3_type);
        PARSER_ROW(inner_l4_type);
        PARSER_ROW(inner_ip_fragmented);
        PARSER_ROW(inner_l3_ok);
        PARSER_ROW(inner_l4_ok);
        PARSER_ROW(outer_ip4_checksum_ok);
        PARSER_ROW(outer_l4_checksum_ok);
        PARSER_ROW(inner_ip4_checksum_ok);
        PARSER_ROW(inner_l4_checksum_ok);
        common_.big_endian = true;
    }

    void add_layer(StructView::Part part, const std::string& prefix) {
        common_.part = part;
        const auto add_ports = [&](const char* name, doca_flow_l4_type_ext type) {
            group(prefix + name, When::kL4, type);
            LAYER_ROW(transport, src_port);
            LAYER_ROW(transport, dst_port);
        };
        group(prefix + "eth.");
        LAYER_ROW(eth, dst_mac);
        LAYER_ROW(eth, src_mac);
        group(prefix + "eth_vlan0.", When::kVlan, 0);
        LAYER_ROW(eth_vlan[0], tci);
        group(prefix + "eth_vlan1.", When::kVlan, 1);
        LAYER_ROW(eth_vlan[1], tci);
        group(prefix + "eth.");
        LAYER_ROW(eth, type);
        group(prefix + "ipv4.", When::kL3, DOCA_FLOW_L3_TYPE_IP4);
        LAYER_ROW(ip4, version_ihl);
        LAYER_ROW(ip4, dscp_ecn);
        LAYER_ROW(ip4, total_len);
        LAYER_ROW(ip4, identification);
        LAYER_ROW(ip4, flags_fragment_offset);
        LAYER_ROW(ip4, ttl);
        LAYER_ROW(ip4, next_proto);
        LAYER_ROW(ip4, src_ip);
        LAYER_ROW(ip4, dst_ip);
        group(prefix + "ipv6.", When::kL3, DOCA_FLOW_L3_TYPE_IP6);
        LAYER_ROW(ip6, traffic_class);
        LAYER_ROW(ip6, flow_label);
        LAYER_ROW(ip6, payload_len);
        LAYER_ROW(ip6, next_proto);
        LAYER_ROW(ip6, hop_limit);
        LAYER_ROW(ip6, src_ip);
        LAYER_ROW(ip6, dst_ip);
        add_ports("transport.", DOCA_FLOW_L4_TYPE_EXT_TRANSPORT);
        add_ports("udp.", DOCA_FLOW_L4_TYPE_EXT_UDP);
        add_ports("tcp.", DOCA_FLOW_L4_TYPE_EXT_TCP);
        LAYER_ROW(tcp, seq_num);
        LAYER_ROW(tcp, ack_num);
        LAYER_ROW(tcp, data_offset);
        LAYER_ROW(tcp, flags);
        for (const auto type : {DOCA_FLOW_L4_TYPE_EXT_ICMP, DOCA_FLOW_L4_TYPE_EXT_ICMP6}) {
            group(prefix + (type == DOCA_FLOW_L4_TYPE_EXT_ICMP ? "icmp4." : "icmp6."), When::kL4, type);
            LAYER_ROW(icmp, type);
            LAYER_ROW(icmp, code);
            LAYER_ROW(icmp, ident);
        }
        add_ports("udp.", DOCA_FLOW_L4_TYPE_EXT_ROCE_V2);
        group(prefix + "roce_v2.bth.", When::kL4, DOCA_FLOW_L4_TYPE_EXT_ROCE_V2);
        LAYER_ROW(roce_v2.bth, opcode);
        LAYER_ROW(roce_v2.bth, sempt);
        LAYER_ROW(roce_v2.bth, pkey);
        LAYER_ROW(roce_v2.bth, flags0);
        LAYER_ROW(roce_v2.bth, dest_qp);
        LAYER_ROW(roce_v2.bth, flags1);
        LAYER_ROW(roce_v2.bth, psn);
    }

    void add_tunnels() {
        common_.part = StructView::kTunnel;
        const auto tunnel = [&](doca_flow_tun_type type, int subtype = -1) {
            group("tunnel.", When::kTunnel, type, subtype);
        };
        tunnel(DOCA_FLOW_TUN_VXLAN);
        row("vxlan.vni", OF_TUNNEL(vxlan_tun_id));
        row("vxlan.rsvd1", OF_TUNNEL(vxlan_tun_rsvd1));
        tunnel(DOCA_FLOW_TUN_VXLAN, DOCA_FLOW_TUN_EXT_VXLAN_GPE);
        row("vxlan_gpe.flags", OF_TUNNEL(vxlan_gpe_flags));
        row("vxlan_gpe.next_proto", OF_TUNNEL(vxlan_gpe_next_protocol));
        tunnel(DOCA_FLOW_TUN_VXLAN, DOCA_FLOW_TUN_EXT_VXLAN_GBP);
        row("vxlan_gbp.policy_id", OF_TUNNEL(vxlan_gbp_group_policy_id));
        tunnel(DOCA_FLOW_TUN_GRE);
        row("gre.protocol", OF_TUNNEL(protocol));
        tunnel(DOCA_FLOW_TUN_GRE, DOCA_FLOW_TUN_EXT_GRE_STANDARD);
        row("gre.key_present", OF_TUNNEL(key_present));
        row("gre_key.value", OF_TUNNEL(gre_key));
        tunnel(DOCA_FLOW_TUN_GRE, DOCA_FLOW_TUN_EXT_GRE_NVGRE);
        row("nvgre.nvgre_vs_id", OF_TUNNEL(nvgre_vs_id)).shift = 8;
        row("nvgre.nvgre_flow_id", OF_TUNNEL(nvgre_flow_id));
        tunnel(DOCA_FLOW_TUN_GTPU);
        row("gtp.teid", OF_TUNNEL(gtp_teid));
        row("gtp.next_ext_hdr_type", OF_TUNNEL(gtp_next_ext_hdr_type));
        row("gtp.ext_psc_qfi", OF_TUNNEL(gtp_ext_psc_qfi));
        tunnel(DOCA_FLOW_TUN_ESP);
        row("esp.spi", OF_TUNNEL(esp_spi));
        row("esp.sn", OF_TUNNEL(esp_sn));
        tunnel(DOCA_FLOW_TUN_PSP);
        row("psp.nexthdr", OF_TUNNEL(psp.nexthdr));
        row("psp.hdrextlen", OF_TUNNEL(psp.hdrextlen));
        row("psp.res_cryptofst", OF_TUNNEL(psp.res_cryptofst));
        row("psp.s_d_ver_v", OF_TUNNEL(psp.s_d_ver_v));
        row("psp.spi", OF_TUNNEL(psp.spi));
        row("psp.iv", OF_TUNNEL(psp.iv));
        row("psp.vc", OF_TUNNEL(psp.vc));
        tunnel(DOCA_FLOW_TUN_GENEVE);
        row("geneve.ver_opt_len", OF_TUNNEL(geneve.ver_opt_len));
        row("geneve.o_c", OF_TUNNEL(geneve.o_c));
        row("geneve.next_proto", OF_TUNNEL(geneve.next_proto));
        row("geneve.vni", OF_TUNNEL(geneve.vni)).shift = 8;
        tunnel(DOCA_FLOW_TUN_MPLS_O_UDP);
        for (size_t i = 0; i < DOCA_FLOW_MPLS_LABELS_MAX; ++i)
            row(fmt::format("mpls[{}].label", i), {OF_TUNNEL(mpls).offset + 4 * i, 4});
    }

    std::string prefix_;
    Member common_;
};

#undef PARSER_ROW
#undef LAYER_ROW
#undef OF_LAYER
#undef OF_TUNNEL
#undef MEMBER

MemberTable& member_table() {
    static MemberTable& table = *new MemberTable;
    return table;
}

}  // namespace

StructView::StructView(const doca_flow_match* match) {
    if (match != nullptr) parts = {&match->meta, &match->parser_meta, &match->outer, &match->inner, &match->tun, match};
}

StructView::StructView(const doca_flow_actions* actions) {
    if (actions != nullptr)
        parts = {&actions->meta, nullptr, &actions->outer, nullptr, &actions->tun, nullptr, actions};
}

void HeaderTypes::add(const StructView& view) {
    const auto fill = [](uint32_t& type, uint32_t value) { type = type != 0 || value == UINT32_MAX ? type : value; };
    for (int layer = 0; layer < 2; ++layer) {
        const auto* format = static_cast<const doca_flow_header_format*>(view.parts[StructView::kOuter + layer]);
        if (format == nullptr) continue;
        fill(vlans[layer], format->l2_valid_headers);
        fill(l3[layer], number_of(format->l3_type));
        fill(l4[layer], number_of(format->l4_type_ext));
    }
    if (const auto* given = static_cast<const doca_flow_tun*>(view.parts[StructView::kTunnel]);
        given != nullptr && tunnel == 0) {
        fill(tunnel, number_of(given->type));
        if (tunnel == DOCA_FLOW_TUN_VXLAN || tunnel == DOCA_FLOW_TUN_GRE) subtype = number_of(given->vxlan_type);
    }
}

HeaderTypes::HeaderTypes(const StructView& view, const StructView& mask) {
    add(view);
    add(mask);
}

Status HeaderTypes::check() const {
    const uint32_t last_l4 = std::max(l4[0], l4[1]);
    const uint32_t last_subtype = tunnel == DOCA_FLOW_TUN_GRE ? 1 : 2;
    const auto unknown = [](const char* name, uint32_t value) {
        return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}, which DOCA does not define", name, value);
    };
    if (std::max(l3[0], l3[1]) > DOCA_FLOW_L3_TYPE_IP6) return unknown("l3_type", std::max(l3[0], l3[1]));
    if (last_l4 > DOCA_FLOW_L4_TYPE_EXT_ROCE_V2) return unknown("l4_type_ext", last_l4);
    if (tunnel >= DOCA_FLOW_TUN_MAX) return unknown("tun.type", tunnel);
    return subtype > last_subtype ? unknown("tun.vxlan_type or tun.gre_type", subtype) : DOCA_SUCCESS;
}

const char* HeaderTypes::find_missing(const StructView& view) const {
    const auto is_set = [](const auto& members) {
        const auto* bytes = reinterpret_cast<const uint8_t*>(&members);
        return std::any_of(bytes, bytes + sizeof(members), [](uint8_t byte) { return byte != 0; });
    };
    for (int layer = 0; layer < 2; ++layer) {
        const auto* format = static_cast<const doca_flow_header_format*>(view.parts[StructView::kOuter + layer]);
        if (format == nullptr) continue;
        if (vlans[layer] == 0 && is_set(format->eth_vlan)) return "l2_valid_headers";
        if (l3[layer] == 0 && is_set(format->ip6)) return "l3_type";
        if (l4[layer] == 0 && is_set(format->tcp)) return "l4_type_ext";
    }
    const auto* given = static_cast<const doca_flow_tun*>(view.parts[StructView::kTunnel]);
    return given != nullptr && tunnel == 0 && is_set(given->psp) ? "tun.type" : nullptr;
}

bool Member::is_in(const HeaderTypes& types) const {
    const int layer = part == StructView::kInner ? 1 : 0;
    const auto bit_of = [](uint32_t type) { return type < 32 ? 1U << type : 0; };
    switch (when) {
        case When::kVlan:
            return (types.vlans[layer] & values) != 0;
        case When::kL3:
            return values == bit_of(types.l3[layer]);
        case When::kL4:
            return values == bit_of(types.l4[layer]);
        case When::kTunnel:
            return values == bit_of(types.tunnel) && (subtypes & bit_of(types.subtype)) != 0;
        default:
            return when == When::kAlways;
    }
}

Bits Member::raw(const StructView& view) const {
    if (view.parts[part] == nullptr) return 0;
    const uint8_t* bytes = static_cast<const uint8_t*>(view.parts[part]) + offset;
    if (size == 4 && big_endian) return load32(bytes);
    if (size == 2 && big_endian) return load16(bytes);
    static_assert(std::endian::native == std::endian::little);
    Bits member = 0;
    for (size_t i = 0; i < size; ++i) member = member << 8 | bytes[big_endian ? i : size - 1 - i];
    return member;
}

std::span<const Member> all_members() { return member_table().members; }

void define_members(std::span<const Member> added) {
    std::vector<Member>& members = member_table().members;
    members.resize(member_table().standard_count);
    members.insert(members.end(), added.begin(), added.end());
    const auto end_of = [&](StructView::Part part, size_t end) {
        for (const Member& member : added) {
            if (member.part == part) end = std::max<size_t>(end, member.offset + member.size);
        }
        return end;
    };
    Extended<doca_flow_match>::size = end_of(StructView::kWholeMatch, sizeof(doca_flow_match));
    Extended<doca_flow_actions>::size = end_of(StructView::kWholeActions, sizeof(doca_flow_actions));
}

void reshape_members(const Field& field) {
    for (Member& member : member_table().members) {
        if (member.field == &field) member.slice = field.slice;
    }
}

Status find_bits(const doca_flow_desc_field& named, uint32_t width, StructView::Part whole, NamedBits& bits) {
    if (named.field_string == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "a field_string is null");
    const std::string_view name = named.field_string;
    const std::span<const Member> members = all_members();
    bits.shift = named.bit_offset;
    if (name == "meta.data" && named.bit_offset < 8 * DOCA_FLOW_META_MAX) {
        bits.member = &members[named.bit_offset / 32];
        bits.shift %= 32;
    } else if (const auto found = std::ranges::find(members, name, &Member::name); found != members.end()) {
        bits.member = &*found;
    } else {
        return fail(DOCA_ERROR_INVALID_VALUE, "there is no field {}{}; names are like outer.ipv4.ttl", quote(name),
                    name == "meta.data" ? fmt::format(" with a bit {}", named.bit_offset) : "");
    }
    for (const Member& added : members.subspan(member_table().standard_count)) {
        if (added.field == bits.member->field && added.part == whole) bits.member = &added;
    }
    const Slice all = bits.member->slice;
    if (width == 0 || uint64_t{bits.shift} + width > all.width) {
        return fail(DOCA_ERROR_INVALID_VALUE, "{} has {} bits, which does not suit a width of {} from bit {}",
                    bits.member->name(), all.width, width, bits.shift);
    }
    bits.slice = {all.header, static_cast<uint8_t>(width),
                  static_cast<uint16_t>(all.first + all.width - bits.shift - width)};
    return DOCA_SUCCESS;
}

/// Each load reads four bytes. They lie within the struct, since no short member begins one, and none in the CPU's byte
/// order ends one.
template <class Struct>
void Loader<Struct>::add(const Member& member, std::span<const Piece> pieces) {
    const Struct any{};
    const auto start = static_cast<const char*>(StructView(&any).parts[member.part]) -
                       reinterpret_cast<const char*>(&any) + member.offset;
    for (const Piece& piece : pieces) {
        // The byte at `offset` holds the bits from `lowest` up.
        const auto load = [&](int offset, int lowest, uint32_t mask) {
            loads_.push_back(
                {static_cast<uint16_t>(start + offset), piece.word, lowest - 24 + piece.shift - piece.place, mask});
        };
        if (member.big_endian) {
            // The piece may lie in five bytes.
            const int place = piece.place + member.shift;
            for (const int lowest : {place / 8 * 8, place / 8 * 8 + 32}) {
                const auto mask =
                    static_cast<uint32_t>(ones(32) << (lowest - place + piece.shift + 8) >> 8) & piece.mask;
                if (mask != 0) load(member.size - lowest / 8 - 4, lowest + 24 - member.shift, mask);
            }
            continue;
        }
        for (int byte = 0; byte < member.slice.width / 8; ++byte)
            load(byte, 8 * byte, piece.mask & 0xFFU << (8 * byte + piece.shift));
    }
}

template class Loader<doca_flow_match>;
template class Loader<doca_flow_actions>;

}  // namespace softdpu::flow
