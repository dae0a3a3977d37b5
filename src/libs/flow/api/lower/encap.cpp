// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/api/lower/encap.hpp"

#include "libs/flow/api/lower/members.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::flow {
namespace {

/// Lays out headers with default values, and then writes the fields that DOCA's structs set.
class EncapBuilder {
public:
    EncapBuilder(StructView pipe, StructView entry, EncapHeader& outer, const char*& changeable)
        : types(pipe), pipe_(pipe), entry_(entry), outer_(outer), changeable_(changeable) {}

    uint8_t add(HeaderId header, uint32_t first_word = 0) {
        store32(&outer_.bytes[outer_.size], first_word);
        present_ |= bit_of(header);
        return at_[header] = std::exchange(outer_.size, static_cast<uint8_t>(outer_.size + size_of(header)));
    }

    /// Adds the Ethernet header and any VLAN tags. Returns the offset of the EtherType.
    uint8_t add_ethernet(uint32_t type) {
        add(kEth);
        const bool two = (types.vlans[0] & 3) == 3;
        if ((types.vlans[0] & 1) != 0) add(kVlan0, (two ? kTypeQinQ : kTypeVlan) << 16);
        if ((types.vlans[0] & 2) != 0) add(kVlan1, kTypeVlan << 16);
        outer_.size -= 2;  // The word of kEthType begins in the header before it.
        return add(kEthType, load16(&outer_.bytes[outer_.size]) << 16U | type) + 2;
    }

    Bits merged(const Member& member) {
        if (!member.is_changeable(pipe_)) return member.value(pipe_);
        if (changeable_ == nullptr) changeable_ = member.name();
        return member.value(entry_.empty() ? pipe_ : entry_);
    }

    Bits merged(Slice slice) {
        const auto is_it = [&](const Member& member) { return member.slice == slice && member.is_in(types); };
        const auto found = std::ranges::find_if(all_members(), is_it);
        return found != all_members().end() ? merged(*found) : 0;
    }

    void write_fields() {
        for (const Member& member : all_members()) {
            if ((present_ & bit_of(member.slice.header)) == 0 || !member.is_in(types)) continue;
            const Bits value = merged(member);
            if (value == 0) continue;
            member.slice.for_each_word([&](uint32_t offset, uint32_t own, uint32_t shift, uint32_t place) {
                uint8_t* word = &outer_.bytes[at_[member.slice.header] + offset];
                store32(word, (load32(word) & ~own) | ((static_cast<uint32_t>(value >> place) << shift) & own));
            });
        }
    }

    const HeaderTypes types;

private:
    StructView pipe_;
    StructView entry_;
    EncapHeader& outer_;
    const char*& changeable_;
    uint64_t present_ = 0;
    uint8_t at_[kMeta]{};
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

Status add_geneve_options(EncapBuilder& builder) {
    const auto count = static_cast<size_t>(builder.merged(Slice{kGeneve, 8, 0}) & 63);
    if (count > DOCA_FLOW_ENCAP_GENEVE_OPT_LEN_MAX) {
        return fail(DOCA_ERROR_INVALID_VALUE, "encap has {} words of Geneve options; the limit is {}", count,
                    DOCA_FLOW_ENCAP_GENEVE_OPT_LEN_MAX);
    }
    for (size_t i = 0; i < count; ++i) {
        const Member word{.slice = {kOption0, 32, 0},
                          .part = StructView::kTunnel,
                          .offset = static_cast<uint16_t>(offsetof(doca_flow_tun, geneve_options) + 4 * i),
                          .size = 4};
        builder.add(kOption0, static_cast<uint32_t>(builder.merged(word)));
    }
    return DOCA_SUCCESS;
}

Status add_tunnel(EncapBuilder& builder, EncapHeader& outer) {
    const HeaderTypes& types = builder.types;
    // GRE and Geneve end their first word with the payload's type.
    const auto add_typed = [&](HeaderId header, uint32_t flags) {
        const uint8_t at = builder.add(header, flags | DOCA_FLOW_ETHER_TYPE_TEB);
        if (!outer.is_l2 && builder.merged(Slice{header, 16, 16}) == 0) outer.type = at + 2;
    };
    if (types.tunnel == DOCA_FLOW_TUN_VXLAN) {
        constexpr uint32_t kFirstWords[] = {0x08000000, 0x0C000000, 0x88000000};
        const bool names_ethernet = types.subtype == DOCA_FLOW_TUN_EXT_VXLAN_GPE && outer.is_l2;
        const uint8_t at =
            builder.add(kVxlan, kFirstWords[types.subtype] | (names_ethernet ? DOCA_FLOW_VXLAN_GPE_TYPE_ETH : 0));
        if (!outer.is_l2 && types.subtype != DOCA_FLOW_TUN_EXT_VXLAN_GPE) {
            return fail(DOCA_ERROR_INVALID_VALUE, "VXLAN carries whole frames, so its encap needs is_l2");
        }
        if (!outer.is_l2 && builder.merged(Slice{kVxlan, 8, 24}) == 0) outer.gpe_protocol = at + 3;
    } else if (types.tunnel == DOCA_FLOW_TUN_IP_IN_IP && outer.is_l2) {
        return fail(DOCA_ERROR_INVALID_VALUE, "IP-in-IP carries no Ethernet header, so its encap cannot have is_l2");
    } else if (types.tunnel == DOCA_FLOW_TUN_GENEVE) {
        add_typed(kGeneve, 0);
        return add_geneve_options(builder);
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
                          EncapHeader& outer, const char*& changeable) {
    EncapBuilder builder(StructView(&pipe.encap.outer, &pipe.encap.tun),
                         entry != nullptr ? StructView(&entry->encap.outer, &entry->encap.tun) : StructView(), outer,
                         changeable);
    const HeaderTypes& types = builder.types;
    SOFTDPU_TRY(types.check());
    if (types.tunnel == DOCA_FLOW_TUN_ESP || types.tunnel == DOCA_FLOW_TUN_PSP)
        return fail(DOCA_ERROR_NOT_SUPPORTED, "encap adds no ESP or PSP header; crypto_encap does");
    if (types.l3[0] == DOCA_FLOW_L3_TYPE_NONE || types.tunnel == DOCA_FLOW_TUN_NONE) {
        return fail(DOCA_ERROR_INVALID_VALUE, "encap needs outer.l3_type and tun.type");
    }
    outer.is_l2 = pipe.is_l2;
    const bool is_ip4 = types.l3[0] == DOCA_FLOW_L3_TYPE_IP4;
    builder.add_ethernet(is_ip4 ? DOCA_FLOW_ETHER_TYPE_IPV4 : DOCA_FLOW_ETHER_TYPE_IPV6);
    outer.ip = is_ip4 ? builder.add(kIp4, 0x45000000) : builder.add(kIp6, 0x60000000);
    const auto protocol = static_cast<uint8_t>(outer.ip + (is_ip4 ? 9 : 6));
    const uint32_t port = udp_port_of(types);
    outer.bytes[protocol] = port != 0 ? DOCA_FLOW_PROTO_UDP : DOCA_FLOW_PROTO_GRE;
    if (types.tunnel == DOCA_FLOW_TUN_IP_IN_IP &&
        builder.merged(is_ip4 ? Slice{kIp4, 8, 72} : Slice{kIp6, 8, 48}) == 0) {
        outer.protocol = protocol;
    }
    if (port != 0) outer.udp = builder.add(types.l4[0] == DOCA_FLOW_L4_TYPE_EXT_TRANSPORT ? kPorts : kUdp, port);
    if (port != 0) outer.size = outer.udp + size_of(kUdp);
    SOFTDPU_TRY(add_tunnel(builder, outer));
    builder.write_fields();
    if (is_ip4) outer.bytes[outer.ip] = 0x45;  // The header has no options, whatever version_ihl says.
    return DOCA_SUCCESS;
}

Status build_encap_header(const doca_flow_resource_decap_cfg& pipe, const doca_flow_resource_decap_cfg* entry,
                          EncapHeader& outer, const char*& changeable) {
    outer.is_l2 = pipe.is_l2;
    if (pipe.is_l2) return DOCA_SUCCESS;
    const doca_flow_header_format formats[] = {as_format(pipe), as_format(entry != nullptr ? *entry : pipe)};
    EncapBuilder builder(StructView{formats}, StructView{formats + 1}, outer, changeable);
    const uint8_t type = builder.add_ethernet(0);
    builder.write_fields();
    if (load16(&outer.bytes[type]) == 0) outer.type = type;
    return DOCA_SUCCESS;
}

bool check_ttl(const EncapHeader& outer) {
    if (outer.ip == 0 || outer.bytes[outer.ip + (outer.bytes[outer.ip] >> 4 == 4 ? 8 : 7)] != 0) return false;
    diag::report(diag::Rule::kFlowZeroTtl, {}, "an encap writes a TTL or hop limit of 0");
    return true;
}

}  // namespace softdpu::flow
