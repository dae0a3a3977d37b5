// SPDX-License-Identifier: Apache-2.0
// PSP. test_interoperation.py checks its bytes against its specification.
#include "libs/flow/crypto/gateway.hpp"

namespace softdpu::test::flow {
namespace {

using testing::Pair;

constexpr size_t kPspAt = 42;

class FlowPsp : public testing::Test, public Gateway {
protected:
    void start(uint8_t clear_words = 0) {
        const uint32_t spi = hand_out_key(DOCA_FLOW_CRYPTO_KEY_128);
        use_psp(DOCA_FLOW_CRYPTO_HEADER_PSP_TUNNEL,
                tunnel_header(false, 17, join({udp_header(1000), psp_header(spi, clear_words)})));
    }
};

TEST_F(FlowPsp, MarksEveryForgeryAndLeavesItEncrypted) {
    start(5);
    const Bytes sealed = encrypt(eth());
    for (size_t at = kPspAt; at < sealed.size(); ++at) {
        Bytes forged = sealed;
        forged[at] ^= 0x40;
        ASSERT_THAT(decrypt(forged), Pair(at == kPspAt + 1 ? 2 : 1, forged)) << at;
    }
    Bytes sampled = sealed;
    sampled[kPspAt + 3] |= 0x80;
    EXPECT_THAT(decrypt(sampled), Pair(0, eth()));
}

TEST_F(FlowPsp, SendsNothingUnderAVersionThatDoesNotSuitTheKey) {
    const uint32_t spi = hand_out_key(DOCA_FLOW_CRYPTO_KEY_128);
    rule({.domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS,
          .actions = {with_cipher(zeroed<Actions>(), DOCA_FLOW_CRYPTO_ACTION_ENCRYPT, DOCA_FLOW_CRYPTO_RESOURCE_PSP,
                                  kSender)},
          .fwd = to_port(0)});
    for (uint8_t version = 0; version < 16; ++version) {
        const Bytes frame = eth({}, ip4({}, udp({1, 1000}, join({psp_header(spi, 0, version), payload(40)}))));
        EXPECT_EQ(transmit(frame).size(), version == 0 || version == 2 ? 1 : 0) << +version;
    }
    EXPECT_EQ(drops(), (Drops{{"cannot_encrypt", 14}}));
}

TEST_F(FlowPsp, KeepsAKeyForOneRotation) {
    start();
    const Bytes sealed = encrypt(eth());
    ok(doca_flow_crypto_psp_master_key_rotate(ports[0]));
    EXPECT_EQ(hand_out_key(DOCA_FLOW_CRYPTO_KEY_256) >> 31, 1);
    EXPECT_THAT(decrypt(sealed), Pair(0, eth()));
    ok(doca_flow_crypto_psp_master_key_rotate(ports[0]));
    EXPECT_EQ(decrypt(sealed).first, 1);
    hand_out_key(DOCA_FLOW_CRYPTO_KEY_128);
    EXPECT_EQ(decrypt(sealed).first, 1) << "the SPI is the same, and its key is new";
}

TEST_F(FlowPsp, GivesEachFlowItsEntropyAsTheSourcePort) {
    start();
    auto flow = zeroed<doca_flow_entropy_format>();
    flow.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    flow.ip4.src_ip = htonl(Ip4().source);
    flow.ip4.dst_ip = htonl(Ip4().destination);
    flow.ip4.next_proto = 17;
    flow.is_transport = true;
    flow.transport = {htons(Udp().source), htons(Udp().destination)};
    uint16_t entropy = 0;
    ok(doca_flow_port_calc_entropy(ports[0], &flow, &entropy));
    EXPECT_EQ(std::memcmp(&encrypt(eth())[kPspAt - 8], &entropy, sizeof(entropy)), 0);
}

TEST_F(FlowPsp, GivesOnlyKeysThatABulkHas) {
    doca_flow_crypto_psp_spi_key_bulk* bulk = nullptr;
    uint32_t spi = 0;
    std::array<uint32_t, 4> keys[2]{};
    const auto get = [&](uint32_t index) {
        return doca_flow_crypto_psp_spi_key_bulk_get(bulk, index, &spi, keys[index % 2].data());
    };
    refused(doca_flow_crypto_psp_spi_key_bulk_alloc(ports[0], DOCA_FLOW_CRYPTO_KEY_128, 0, &bulk),
            DOCA_ERROR_INVALID_VALUE, {"count is 0"});
    ok(doca_flow_crypto_psp_spi_key_bulk_alloc(ports[0], DOCA_FLOW_CRYPTO_KEY_128, 5000, &bulk));
    refused(get(0), DOCA_ERROR_INVALID_VALUE, {"never generated"});
    ok(doca_flow_crypto_psp_spi_key_bulk_generate(bulk));
    ok(get(0));
    ok(get(4999));
    EXPECT_NE(keys[0], keys[1]);
    refused(get(5000), DOCA_ERROR_INVALID_VALUE, {"5000 keys"});
    ok(doca_flow_crypto_psp_spi_key_wipe(bulk, 0));
    refused(get(0), DOCA_ERROR_INVALID_VALUE, {"wiped"});
    ok(doca_flow_crypto_psp_spi_key_bulk_clear(bulk));
    refused(get(1), DOCA_ERROR_INVALID_VALUE, {"wiped"});
    ok(doca_flow_crypto_psp_spi_key_bulk_free(bulk));
}

}  // namespace
}  // namespace softdpu::test::flow
