// SPDX-License-Identifier: Apache-2.0
// A Flow port that encrypts what the program sends, and decrypts what it receives.
#pragma once

#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {

constexpr uint32_t kSpi = 0x1234;
constexpr uint32_t kSender = 0;
constexpr uint32_t kReceiver = 1;

/// Its bytes count up from 1, and those of its salt are "salt".
doca_flow_resource_ipsec_sa_cfg association(doca_flow_crypto_key_type type = DOCA_FLOW_CRYPTO_KEY_128);
void configure(uint32_t id, const doca_flow_resource_ipsec_sa_cfg& config);
Bytes esp_header(uint32_t number = 0);
Bytes psp_header(uint32_t spi, uint8_t clear_words = 0, uint8_t version = 0);
/// An empty UDP header, to that port.
Bytes udp_header(uint16_t port);
/// Ethernet and IPv4 or IPv6 in front of `rest`.
Bytes tunnel_header(bool is_ip6, uint8_t protocol, const Bytes& rest);
Bytes ethernet_header();

/// Only what adds or removes the headers.
Actions reformat(doca_flow_crypto_encap_action_type action, doca_flow_crypto_encap_net_type type,
                 const Bytes& data = {}, uint16_t icv_size = 16);
Actions with_cipher(Actions actions, doca_flow_crypto_action_type action, doca_flow_crypto_resource_type resource,
                    uint32_t id, bool numbers = true);

class Gateway : public Rig {
public:
    explicit Gateway(const RigSpec& spec = {.more = allow_keys});
    static doca_error_t allow_keys(doca_flow_cfg* cfg);

    /// Between the associations kSender and kReceiver.
    void use_esp(doca_flow_crypto_encap_net_type type, const Bytes& header, uint16_t icv_size = 16,
                 bool numbers = true);
    /// Encrypts by the key kSender.
    void use_psp(doca_flow_crypto_encap_net_type type, const Bytes& header);
    /// Makes a key that the port decrypts by, configures kSender with it, and gives its SPI.
    uint32_t hand_out_key(doca_flow_crypto_key_type type, Bytes* key = nullptr);

    Bytes encrypt(const Bytes& frame);
    /// The three syndromes, a byte each from the highest: IPsec, anti-replay, PSP. With none, the frame is unwrapped.
    std::pair<uint32_t, Bytes> decrypt(const Bytes& frame);

private:
    void use(const Actions& outbound, const Actions& inbound, const Actions& unwrap);
};

}  // namespace softdpu::test::flow
