// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/crypto/gateway.hpp"

namespace softdpu::test::flow {

doca_flow_resource_ipsec_sa_cfg association(doca_flow_crypto_key_type type) {
    static uint32_t key[8];
    std::memcpy(key, payload(sizeof(key)).data(), sizeof(key));
    auto config = zeroed<doca_flow_resource_ipsec_sa_cfg>();
    config.key_cfg = {type, key};
    std::memcpy(&config.salt, "salt", sizeof(config.salt));
    config.icv_len = DOCA_FLOW_CRYPTO_ICV_LENGTH_16;
    config.sn_initial = 1;
    return config;
}

void configure(uint32_t id, const doca_flow_resource_ipsec_sa_cfg& config) {
    auto shared = zeroed<doca_flow_shared_resource_cfg>();
    shared.ipsec_sa_cfg = config;
    ok(doca_flow_shared_resource_set_cfg(DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA, id, &shared));
}

Bytes esp_header(uint32_t number) { return join({big(kSpi, 4), big(number, 4), Bytes(8)}); }

Bytes psp_header(uint32_t spi, uint8_t clear_words, uint8_t version) {
    return join({{0, 1, clear_words, static_cast<uint8_t>(version << 2 | 1)}, big(spi, 4), Bytes(8)});
}

Bytes udp_header(uint16_t port) { return join({big(0, 2), big(port, 2), Bytes(4)}); }

Bytes tunnel_header(bool is_ip6, uint8_t protocol, const Bytes& rest) {
    const Segment segment{protocol, rest};
    return eth({}, is_ip6 ? ip6({}, segment) : ip4({.source = 0xC0000201, .destination = 0xC0000202}, segment));
}

Bytes ethernet_header() { return eth({}, {0, {}}); }

Actions reformat(doca_flow_crypto_encap_action_type action, doca_flow_crypto_encap_net_type type, const Bytes& data,
                 uint16_t icv_size) {
    auto actions = zeroed<Actions>();
    actions.has_crypto_encap = true;
    actions.crypto_encap = {action, type, icv_size, static_cast<uint16_t>(data.size()), {}};
    std::ranges::copy(data, actions.crypto_encap.encap_data);
    return actions;
}

Actions with_cipher(Actions actions, doca_flow_crypto_action_type action, doca_flow_crypto_resource_type resource,
                    uint32_t id, bool numbers) {
    actions.crypto = {action, resource, {numbers}, id};
    return actions;
}

Gateway::Gateway(const RigSpec& spec) : Rig(spec) {}

doca_error_t Gateway::allow_keys(doca_flow_cfg* cfg) {
    ok(doca_flow_cfg_set_nr_shared_resource(cfg, 1, DOCA_FLOW_SHARED_RESOURCE_PSP));
    return doca_flow_cfg_set_nr_shared_resource(cfg, 2, DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA);
}

void Gateway::use(const Actions& outbound, const Actions& inbound, const Actions& unwrap) {
    rule({.name = "encrypt", .domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS, .actions = {outbound}, .fwd = to_port(0)});
    std::vector<doca_flow_action_desc> copies;
    Match none = zeroed<Match>();
    all_ones(none.parser_meta.ipsec_syndrome);
    all_ones(none.parser_meta.ipsec_ar_syndrome);
    all_ones(none.parser_meta.psp_syndrome);
    for (const char* name : {"parser_meta.psp_syndrome", "parser_meta.ipsec_ar_syndrome", "parser_meta.ipsec_syndrome"})
        copies.push_back(
            {DOCA_FLOW_ACTION_COPY, {{name, 0}, {"meta.data", 8 * static_cast<uint32_t>(copies.size())}, 8}});
    Pipe* report = rule({.name = "report", .root = false, .actions = {zeroed<Actions>()}, .descs = copies});
    Pipe* check = rule({.name = "unwrap", .root = false, .match = none, .actions = {unwrap}, .miss = to_pipe(report)});
    rule({.name = "decrypt",
          .domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_INGRESS,
          .actions = {inbound},
          .fwd = to_pipe(check)});
}

void Gateway::use_esp(doca_flow_crypto_encap_net_type type, const Bytes& header, uint16_t icv_size, bool numbers) {
    constexpr auto kAssociation = DOCA_FLOW_CRYPTO_RESOURCE_IPSEC_SA;
    use(with_cipher(reformat(DOCA_FLOW_CRYPTO_REFORMAT_ENCAP, type, header, icv_size), DOCA_FLOW_CRYPTO_ACTION_ENCRYPT,
                    kAssociation, kSender, numbers),
        with_cipher(zeroed<Actions>(), DOCA_FLOW_CRYPTO_ACTION_DECRYPT, kAssociation, kReceiver, numbers),
        reformat(DOCA_FLOW_CRYPTO_REFORMAT_DECAP, type, ethernet_header(), icv_size));
}

void Gateway::use_psp(doca_flow_crypto_encap_net_type type, const Bytes& header) {
    use(with_cipher(reformat(DOCA_FLOW_CRYPTO_REFORMAT_ENCAP, type, header), DOCA_FLOW_CRYPTO_ACTION_ENCRYPT,
                    DOCA_FLOW_CRYPTO_RESOURCE_PSP, kSender),
        with_cipher(zeroed<Actions>(), DOCA_FLOW_CRYPTO_ACTION_DECRYPT, DOCA_FLOW_CRYPTO_RESOURCE_PSP,
                    DOCA_FLOW_PSP_DECRYPTION_ID),
        reformat(DOCA_FLOW_CRYPTO_REFORMAT_DECAP, type, ethernet_header()));
}

uint32_t Gateway::hand_out_key(doca_flow_crypto_key_type type, Bytes* key) {
    doca_flow_crypto_psp_spi_key_bulk* bulk = nullptr;
    uint32_t spi = 0;
    uint32_t words[8] = {};
    ok(doca_flow_crypto_psp_spi_key_bulk_alloc(ports[0], type, 2, &bulk));
    ok(doca_flow_crypto_psp_spi_key_bulk_generate(bulk));
    ok(doca_flow_crypto_psp_spi_key_bulk_get(bulk, 1, &spi, words));
    ok(doca_flow_crypto_psp_spi_key_bulk_free(bulk));
    auto shared = zeroed<doca_flow_shared_resource_cfg>();
    shared.psp_cfg.key_cfg = {type, words};
    ok(doca_flow_shared_resource_set_cfg(DOCA_FLOW_SHARED_RESOURCE_PSP, kSender, &shared));
    const auto* bytes = reinterpret_cast<const uint8_t*>(words);
    if (key != nullptr) key->assign(bytes, bytes + (type == DOCA_FLOW_CRYPTO_KEY_128 ? 16 : 32));
    return spi;
}

Bytes Gateway::encrypt(const Bytes& frame) { return transmit(frame).at(0).frame; }

std::pair<uint32_t, Bytes> Gateway::decrypt(const Bytes& frame) {
    const Departure left = through(frame);
    return {left.meta, left.frame};
}

}  // namespace softdpu::test::flow
