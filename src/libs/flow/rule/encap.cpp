// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rule/encap.hpp"

#include "libs/flow/rule/field.hpp"

namespace softdpu::flow {
namespace {

/// Lays out headers with default values, and then writes the fields that DOCA's structs set.
class EncapBuilder {
public:
    EncapBuilder(FieldView pipe, FieldView entry, EncapHeader& outer, std::string& changeable)
        : types(pipe), pipe_(pipe), entry_(entry), outer_(outer), changeable_(changeable) {}

    uint16_t add(HeaderId header, uint32_t first_word = 0) {
        const auto at = static_cast<uint16_t>(outer_.bytes.size());
        outer_.bytes.resize(at + size_of(header));
        store32(&outer_.bytes[at], first_word);
        present_ |= bit_of(header);
        at_[header] = at;
        return at;
    }

    /// Adds the Ethernet header and any VLAN tags. Returns the offset of the EtherType.
    uint16_t add_ethernet(uint32_t type) {
        add(kEth);
        const bool two = (types.vlans[0] & 3) == 3;
        if ((types.vlans[0] & 1) != 0)
            add(kVlan0, (two ? DOCA_FLOW_ETHER_TYPE_QINQ : DOCA_FLOW_ETHER_TYPE_VLAN) * 0x10000U);
        if ((types.vlans[0] & 2) != 0) add(kVlan1, DOCA_FLOW_ETHER_TYPE_VLAN * 0x10000U);
        const auto at = static_cast<uint16_t>(outer_.bytes.size());
        outer_.bytes.resize(at + 2);
        store16(&outer_.bytes[at], type);
        present_ |= bit_of(kEthType);
        at_[kEthType] = at - 2;
        return at;
    }

    Bits merged(const Field& field) {
        if (!field.is_changeable(pipe_)) return field.value(pipe_);
        if (changeable_.empty()) changeable_ = field.name;
        return field.value(entry_.empty() ? pipe_ : entry_);
    }

    Bits merged(Slice slice) {
        const auto is_it = [&](const Field& field) { return field.slice == slice && field.is_in(types); };
        const auto found = std::ranges::find_if(all_fields(), is_it);
        return found != all_fields().end() ? merged(*found) : 0;
    }

    void write_fields() {
        for (const Field& field : all_fields()) {
            if ((present_ & bit_of(field.slice.header)) == 0 || !field.is_in(types)) continue;
            const Bits value = merged(field);
            if (value == 0) continue;
            field.slice.for_each_word([&](uint32_t offset, uint32_t own, uint32_t shift, uint32_t place) {
                uint8_t* word = &outer_.bytes[at_[field.slice.header] + offset];
                store32(word, (load32(word) & ~own) | ((static_cast<uint32_t>(value >> place) << shift) & own));
            });
        }
    }

    const HeaderTypes types;

private:
    FieldView pipe_;
    FieldView entry_;
    EncapHeader& outer_;
    std::string& changeable_;
    uint64_t present_ = 0;
    uint16_t at_[kMeta]{};
};

uint32_t udp_port_of(const HeaderTypes& types) {
    switch (types.tunnel) {
        case DOCA_FLOW_TUN_VXLAN:
            return types.subtype == DOCA_FLOW_TUN_EXT_VXLAN_GPE ? DOCA_FLOW_VXLAN_GPE_DEFAULT_PORT
                                                                : DOCA_FLOW_VXLAN_DEFAULT_PORT;
        case DOCA_FLOW_TUN_GENEVE:
            return DOCA_FLOW_GENEVE_DEFAULT_PORT;
        case DOCA_FLOW_TUN_GTPU:
            return DOCA_FLOW_GTPU_DEFAULT_PORT;
        case DOCA_FLOW_TUN_MPLS_O_UDP:
            return DOCA_FLOW_MPLS_DEFAULT_PORT;
        default:
            return 0;
    }
}

Status add_geneve_options(EncapBuilder& builder, EncapHeader& outer) {
    const auto count = static_cast<size_t>(builder.merged(Slice{kGeneve, 8, 0}) & 63);
    if (count > DOCA_FLOW_ENCAP_GENEVE_OPT_LEN_MAX) {
        return fail(DOCA_ERROR_INVALID_VALUE, "encap has {} words of Geneve options; the limit is {}", count,
                    DOCA_FLOW_ENCAP_GENEVE_OPT_LEN_MAX);
    }
    for (size_t i = 0; i < count; ++i) {
        const Field word{.name = "tunnel.geneve_options",
                         .slice = {kOption0, 32, 0},
                         .part = FieldView::kTunnel,
                         .offset = static_cast<uint16_t>(offsetof(doca_flow_tun, geneve_options) + 4 * i),
                         .size = 4};
        outer.bytes.resize(outer.bytes.size() + 4);
        store32(&outer.bytes[outer.bytes.size() - 4], static_cast<uint32_t>(builder.merged(word)));
    }
    return DOCA_SUCCESS;
}

Status add_tunnel(EncapBuilder& builder, EncapHeader& outer) {
    const HeaderTypes& types = builder.types;
    // GRE and Geneve end their first word with the payload's type.
    const auto add_typed = [&](HeaderId header, uint32_t flags) {
        const uint16_t at = builder.add(header, flags | DOCA_FLOW_ETHER_TYPE_TEB);
        if (!outer.is_l2 && builder.merged(Slice{header, 16, 16}) == 0) outer.type = at + 2;
    };
    if (types.tunnel == DOCA_FLOW_TUN_VXLAN) {
        constexpr uint32_t kFirstWords[] = {0x08000000, 0x0C000000, 0x88000000};
        const bool names_ethernet = types.subtype == DOCA_FLOW_TUN_EXT_VXLAN_GPE && outer.is_l2;
        const uint16_t at =
            builder.add(kVxlan, kFirstWords[types.subtype] | (names_ethernet ? DOCA_FLOW_VXLAN_GPE_TYPE_ETH : 0));
        if (!outer.is_l2 && types.subtype != DOCA_FLOW_TUN_EXT_VXLAN_GPE) {
            return fail(DOCA_ERROR_INVALID_VALUE, "VXLAN carries whole frames, so its encap needs is_l2");
        }
        if (!outer.is_l2 && builder.merged(Slice{kVxlan, 8, 24}) == 0) outer.gpe_protocol = at + 3;
    } else if (types.tunnel == DOCA_FLOW_TUN_IP_IN_IP && outer.is_l2) {
        return fail(DOCA_ERROR_INVALID_VALUE, "IP-in-IP carries no Ethernet header, so its encap cannot have is_l2");
    } else if (types.tunnel == DOCA_FLOW_TUN_GENEVE) {
        add_typed(kGeneve, 0);
        return add_geneve_options(builder, outer);
    } else if (types.tunnel == DOCA_FLOW_TUN_GRE) {
        const bool has_key = types.subtype == DOCA_FLOW_TUN_EXT_GRE_NVGRE || builder.merged(Slice{kGre, 1, 2}) != 0;
        add_typed(kGre, has_key ? 0x20000000 : 0);
        if (has_key) builder.add(kGreKey);
    } else if (types.tunnel == DOCA_FLOW_TUN_GTPU) {
        const Bits extension = builder.merged(Slice{kGtpMore, 8, 24});
        if (extension != 0 && extension != DOCA_FLOW_GTP_EXT_PSC) {
            return fail(DOCA_ERROR_NOT_SUPPORTED,
                        "encap's tun.gtp_next_ext_hdr_type must be 0 or DOCA_FLOW_GTP_EXT_PSC in the pipe");
        }
        outer.gtp = builder.add(kGtp, extension != 0 ? 0x34FF0000 : 0x30FF0000);
        if (extension != 0) builder.add(kGtpMore);
        if (extension != 0) builder.add(kGtpPsc, 0x01000000);
    } else if (types.tunnel == DOCA_FLOW_TUN_MPLS_O_UDP) {
        for (size_t i = 0; i < DOCA_FLOW_MPLS_LABELS_MAX && builder.merged(Slice{nth(kMpls0, i), 32, 0}) != 0; ++i) {
            builder.add(nth(kMpls0, i));
        }
    }
    return DOCA_SUCCESS;
}

doca_flow_header_format as_format(const doca_flow_resource_decap_cfg& decap) {
    doca_flow_header_format format{};
    format.eth = decap.eth;
    format.l2_valid_headers = decap.l2_valid_headers;
    std::ranges::copy(decap.eth_vlan, format.eth_vlan);
    return format;
}

}  // namespace

Status build_encap_header(const doca_flow_resource_encap_cfg& pipe, const doca_flow_resource_encap_cfg* entry,
                          EncapHeader& outer, std::string& changeable) {
    EncapBuilder builder(FieldView(&pipe.encap.outer, &pipe.encap.tun),
                         entry != nullptr ? FieldView(&entry->encap.outer, &entry->encap.tun) : FieldView(), outer,
                         changeable);
    const HeaderTypes& types = builder.types;
    SOFTDPU_TRY(types.check());
    if (types.tunnel == DOCA_FLOW_TUN_ESP) return fail(DOCA_ERROR_NOT_SUPPORTED, "softdpu has no ESP encap");
    if (types.l3[0] == DOCA_FLOW_L3_TYPE_NONE || types.tunnel == DOCA_FLOW_TUN_NONE) {
        return fail(DOCA_ERROR_INVALID_VALUE, "encap needs outer.l3_type and tun.type");
    }
    outer.is_l2 = pipe.is_l2;
    const bool is_ip4 = types.l3[0] == DOCA_FLOW_L3_TYPE_IP4;
    builder.add_ethernet(is_ip4 ? DOCA_FLOW_ETHER_TYPE_IPV4 : DOCA_FLOW_ETHER_TYPE_IPV6);
    outer.ip = is_ip4 ? builder.add(kIp4, 0x45000000) : builder.add(kIp6, 0x60000000);
    const auto protocol = static_cast<uint16_t>(outer.ip + (is_ip4 ? 9 : 6));
    const uint32_t port = udp_port_of(types);
    outer.bytes[protocol] = port != 0 ? DOCA_FLOW_PROTO_UDP : DOCA_FLOW_PROTO_GRE;
    if (types.tunnel == DOCA_FLOW_TUN_IP_IN_IP &&
        builder.merged(is_ip4 ? Slice{kIp4, 8, 72} : Slice{kIp6, 8, 48}) == 0) {
        outer.protocol = protocol;
    }
    if (port != 0) outer.udp = builder.add(types.l4[0] == DOCA_FLOW_L4_TYPE_EXT_TRANSPORT ? kPorts : kUdp, port);
    if (port != 0) outer.bytes.resize(outer.udp + size_of(kUdp));
    SOFTDPU_TRY(add_tunnel(builder, outer));
    builder.write_fields();
    if (is_ip4) outer.bytes[outer.ip] = 0x45;  // The header has no options, whatever version_ihl says.
    return DOCA_SUCCESS;
}

Status build_encap_header(const doca_flow_resource_decap_cfg& pipe, const doca_flow_resource_decap_cfg* entry,
                          EncapHeader& outer, std::string& changeable) {
    outer.is_l2 = pipe.is_l2;
    if (pipe.is_l2) return DOCA_SUCCESS;
    const doca_flow_header_format formats[] = {as_format(pipe), as_format(entry != nullptr ? *entry : pipe)};
    EncapBuilder builder(FieldView{formats}, FieldView{formats + 1}, outer, changeable);
    const uint16_t type = builder.add_ethernet(0);
    builder.write_fields();
    if (load16(&outer.bytes[type]) == 0) outer.type = type;
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
