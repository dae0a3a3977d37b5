// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/api/lower/crypto.hpp"

#include "libs/flow/api/lower/members.hpp"

namespace softdpu::flow {
namespace {

static_assert(+kWrongIcv == DOCA_FLOW_CRYPTO_SYNDROME_ICV_FAIL &&
              +kBadTrailer == DOCA_FLOW_CRYPTO_SYNDROME_BAD_TRAILER);

Status lower_key(const doca_flow_crypto_key_cfg& config, CipherKey& key) {
    SOFTDPU_TRY(lower_key_size(config.key_type, key));
    if (config.key == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "key_cfg.key is null");
    std::memcpy(key.bytes, config.key, key.size);
    return DOCA_SUCCESS;
}

/// The offset of the EtherType, behind up to two tags.
uint32_t find_ether_type(const EncapHeader& header) {
    uint32_t at = size_of(kEth);
    while (at < size_of(kEth) + 8 && is_tag(load16(&header.bytes[at]))) at += 4;
    return at;
}

Status fail_layout(uint32_t size, const char* expected) {
    return fail(DOCA_ERROR_INVALID_VALUE, "crypto_encap's {} bytes of encap_data are not {}", size, expected);
}

/// Finds the IP header of a tunnel, and gives where its payload begins.
Status find_outer_ip(EncapHeader& header, uint32_t& payload, bool& has_udp) {
    const uint32_t type_at = find_ether_type(header);
    const uint32_t type = load16(&header.bytes[type_at]);
    header.ip = static_cast<uint8_t>(type_at + 2);
    const uint8_t* ip = &header.bytes[header.ip];
    const bool is_ip4 = type == kTypeIp4 && ip[0] == 0x45;
    const uint8_t protocol = ip[is_ip4 ? 9 : 6];
    if ((!is_ip4 && (type != kTypeIp6 || ip[0] >> 4 != 6)) || (protocol != kProtocolUdp && protocol != kProtocolEsp))
        return fail_layout(header.size, "an Ethernet header, and an IP header without options that names ESP or UDP");
    payload = header.ip + size_of(is_ip4 ? kIp4 : kIp6);
    has_udp = protocol == kProtocolUdp;
    if (has_udp) header.udp = static_cast<uint8_t>(payload);
    return DOCA_SUCCESS;
}

}  // namespace

Status lower_key_size(const doca_flow_crypto_key_type& type, CipherKey& key) {
    SOFTDPU_TRY(check_enum("key_type", type, DOCA_FLOW_CRYPTO_KEY_256));
    key.size = type == DOCA_FLOW_CRYPTO_KEY_128 ? 16 : 32;
    return DOCA_SUCCESS;
}

Status configure_association(AssociationResource& association, const doca_flow_resource_ipsec_sa_cfg& config) {
    SOFTDPU_TRY(check_enum("icv_len", config.icv_len, DOCA_FLOW_CRYPTO_ICV_LENGTH_16));
    SOFTDPU_TRY(check_enum("sn_offload_type", config.sn_offload_type, DOCA_FLOW_CRYPTO_SN_OFFLOAD_AR));
    SOFTDPU_TRY(check_enum("win_size", config.win_size, DOCA_FLOW_CRYPTO_REPLAY_WIN_SIZE_256));
    // NVIDIA's plugin for strongSwan gives the salt's bytes in the order that the nonce has them.
    AssociationSpec spec{.key = {},
                         .salt = std::bit_cast<std::array<uint8_t, 4>>(config.salt),
                         .icv_size = static_cast<uint8_t>(8 + 4 * number_of(config.icv_len)),
                         .window = static_cast<uint16_t>(32U << number_of(config.win_size)),
                         .is_extended = config.esn_en,
                         .first_number = config.sn_initial,
                         .lifetime = config.lifetime_threshold};
    SOFTDPU_TRY(lower_key(config.key_cfg, spec.key));
    return association.configure([&](SecurityAssociation& made) { return made.configure(spec); });
}

Status configure_psp(PspResource& sender, const doca_flow_resource_psp_cfg& config) {
    CipherKey key;
    SOFTDPU_TRY(lower_key(config.key_cfg, key));
    return sender.configure([&](PspSender& made) { return made.configure(key); });
}

Status lower_envelope(const doca_flow_crypto_encap_action& action, Envelope& envelope) {
    SOFTDPU_TRY(check_enum("crypto_encap.net_type", action.net_type, DOCA_FLOW_CRYPTO_HEADER_NON_ESP_MARKER));
    const doca_flow_crypto_encap_net_type type = action.net_type;
    if (type == DOCA_FLOW_CRYPTO_HEADER_NONE) return fail(DOCA_ERROR_INVALID_VALUE, "crypto_encap needs a net_type");
    if (type == DOCA_FLOW_CRYPTO_HEADER_ESP_OVER_LAN) return unsupported("DOCA_FLOW_CRYPTO_HEADER_ESP_OVER_LAN");
    if (type == DOCA_FLOW_CRYPTO_HEADER_NON_ESP_MARKER) return envelope = {Envelope::Kind::kMarker}, DOCA_SUCCESS;
    const bool is_psp = type >= DOCA_FLOW_CRYPTO_HEADER_PSP_TUNNEL;
    if (action.icv_size != 16 && (is_psp || (action.icv_size != 8 && action.icv_size != 12))) {
        return fail(DOCA_ERROR_INVALID_VALUE, "crypto_encap.icv_size is {}; ESP has 8, 12 or 16 bytes, and PSP 16",
                    action.icv_size);
    }
    envelope = {is_psp ? Envelope::Kind::kPsp : Envelope::Kind::kEsp,
                type == DOCA_FLOW_CRYPTO_HEADER_ESP_TUNNEL || type == DOCA_FLOW_CRYPTO_HEADER_PSP_TUNNEL,
                type >= DOCA_FLOW_CRYPTO_HEADER_UDP_ESP_OVER_IPV4, static_cast<uint8_t>(action.icv_size)};
    return DOCA_SUCCESS;
}

bool is_changeable_envelope(const doca_flow_crypto_encap_action& action, const Envelope& envelope) {
    const std::span data(action.encap_data, std::min<size_t>(action.data_size, sizeof(action.encap_data)));
    const auto is_all = [&](uint8_t byte) { return std::ranges::count(data, byte) == std::ssize(data); };
    if (envelope.kind == Envelope::Kind::kMarker) return !data.empty() && is_all(0xFF);
    return (envelope.is_tunnel || action.action_type == DOCA_FLOW_CRYPTO_REFORMAT_ENCAP) && (is_all(0) || is_all(0xFF));
}

Status build_envelope_header(const Envelope& envelope, bool adds, const uint8_t* data, uint32_t size,
                             EncapHeader& header) {
    const bool is_marker = envelope.kind == Envelope::Kind::kMarker;
    if (!adds && !envelope.is_tunnel && !is_marker) return DOCA_SUCCESS;
    if (size == 0 || size > DOCA_FLOW_CRYPTO_HEADER_LEN_MAX) {
        return fail(DOCA_ERROR_INVALID_VALUE, "crypto_encap.data_size is {}; it must be from 1 to {}", size,
                    DOCA_FLOW_CRYPTO_HEADER_LEN_MAX);
    }
    header.size = static_cast<uint8_t>(size);
    std::memcpy(header.bytes, data, size);
    if (is_marker) return DOCA_SUCCESS;
    if (!adds) {
        const uint32_t type = find_ether_type(header);
        if (load16(&header.bytes[type]) == 0) header.type = static_cast<uint8_t>(type);
        return size == type + 2 ? DOCA_SUCCESS : fail_layout(size, "an Ethernet header");
    }
    uint32_t at = 0;
    bool has_udp = envelope.has_udp;
    if (envelope.is_tunnel) SOFTDPU_TRY(find_outer_ip(header, at, has_udp));
    if (has_udp) at += size_of(kUdp);
    if (envelope.kind == Envelope::Kind::kEsp)
        return size == at + kEspLength ? DOCA_SUCCESS : fail_layout(size, "headers that end with ESP's and its IV");
    if (has_udp && size == at + psp_length(&header.bytes[at])) return DOCA_SUCCESS;
    return fail_layout(size, "headers that end with UDP's and PSP's, which is as long as its hdrextlen says");
}

}  // namespace softdpu::flow
