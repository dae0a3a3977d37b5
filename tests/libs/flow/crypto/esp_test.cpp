// SPDX-License-Identifier: Apache-2.0
// IPsec. test_interoperation.py checks its bytes against scapy.
#include <future>
#include <random>
#include <set>

#include "libs/flow/crypto/gateway.hpp"

namespace softdpu::test::flow {
namespace {

using testing::ElementsAre;
using testing::Pair;

constexpr uint32_t kWrongIcv = 0x10000;
constexpr uint32_t kBadTrailer = 0x20000;
constexpr uint32_t kReplay = 0x100;
constexpr uint32_t kPastLifetime = 0x200;
constexpr auto kTunnel = DOCA_FLOW_CRYPTO_HEADER_ESP_TUNNEL;
constexpr auto kAssociation = DOCA_FLOW_CRYPTO_RESOURCE_IPSEC_SA;
constexpr ptrdiff_t kEspAt = 34;

Bytes tunnel() { return tunnel_header(false, 50, esp_header()); }
Bytes iv_of(const Bytes& frame) { return {frame.begin() + kEspAt + 8, frame.begin() + kEspAt + 16}; }

class FlowEsp : public testing::Test, public Gateway {
protected:
    void start(const doca_flow_resource_ipsec_sa_cfg& config = association(), bool numbers = true) {
        configure(kSender, config);
        configure(kReceiver, config);
        use_esp(kTunnel, tunnel(), 16, numbers);
    }
    static uint64_t number_of(uint32_t id) {
        doca_flow_resource_query query{};
        ok(doca_flow_shared_resources_query(DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA, &id, &query, 1));
        return query.ipsec_sa.current_sn;
    }
};

TEST_F(FlowEsp, AcceptsWhatAPlainWindowOfNumbersWould) {
    auto config = association();
    config.win_size = DOCA_FLOW_CRYPTO_REPLAY_WIN_SIZE_64;
    config.esn_en = true;
    config.sn_initial = (uint64_t{1} << 32) - 500;
    start(config);
    std::vector<Bytes> sealed(2000);
    for (Bytes& frame : sealed) frame = encrypt(eth());
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the seed is fixed on purpose.
    std::set<size_t> seen;
    for (size_t step = 0; step < 1800; ++step) {
        const size_t index = step + random() % (step % 300 == 0 ? 200 : 80);
        const bool is_new = !seen.contains(index) && (seen.empty() || index + 64 > *seen.rbegin());
        const auto [syndromes, frame] = decrypt(sealed[index]);
        ASSERT_EQ(syndromes, is_new ? 0 : kReplay) << index;
        if (!is_new) continue;
        ASSERT_EQ(frame, eth());
        seen.insert(index);
    }
    EXPECT_EQ(number_of(kSender), config.sn_initial + 1999);
    EXPECT_EQ(number_of(kReceiver), config.sn_initial + *seen.rbegin());
}

TEST_F(FlowEsp, MarksEveryForgeryAndLeavesItEncrypted) {
    start();
    const Bytes sealed = encrypt(eth());
    for (size_t at = kEspAt; at < sealed.size(); ++at) {
        Bytes forged = sealed;
        forged[at] ^= 0x40;
        ASSERT_THAT(decrypt(forged), Pair(kWrongIcv, forged)) << at;
    }
    EXPECT_EQ(decrypt(tunnel_header(false, 50, join({esp_header(1), Bytes(17)}))).first, kBadTrailer);
    EXPECT_THAT(decrypt(sealed), Pair(0, eth())) << "a forged number must not move the window";
}

TEST_F(FlowEsp, MarksPaddingThatIsLongerThanThePacket) {
    configure(kSender, association());
    configure(kReceiver, association());
    rule({.domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS,
          .port = 1,
          .actions = {with_cipher(zeroed<Actions>(), DOCA_FLOW_CRYPTO_ACTION_ENCRYPT, kAssociation, kSender)},
          .fwd = to_port(1)});
    use_esp(kTunnel, tunnel());
    const Bytes prepared = tunnel_header(false, 50, join({esp_header(), {1, 2, 3, 4}, Bytes(16)}));
    EXPECT_EQ(decrypt(transmit(prepared, 1).at(0).frame).first, kBadTrailer);
}

TEST_F(FlowEsp, StopsAtTheLastNumberUntilItHasANewKey) {
    auto config = association();
    config.sn_initial = UINT32_MAX - 1;
    config.lifetime_threshold = UINT32_MAX;
    start(config);
    EXPECT_EQ(decrypt(encrypt(eth())).first, 0);
    EXPECT_EQ(decrypt(encrypt(eth())).first, kPastLifetime);
    EXPECT_THAT(transmit(eth()), testing::IsEmpty());
    EXPECT_EQ(drops(), (Drops{{"cannot_encrypt", 1}}));
    EXPECT_EQ(number_of(kSender), UINT32_MAX);
    configure(kSender, association(DOCA_FLOW_CRYPTO_KEY_256));
    EXPECT_EQ(decrypt(encrypt(eth())).first, kWrongIcv);
    configure(kReceiver, association(DOCA_FLOW_CRYPTO_KEY_256));
    EXPECT_THAT(decrypt(encrypt(eth())), Pair(0, eth()));
}

TEST_F(FlowEsp, LeavesTheNumbersToAProgramButNeverRepeatsAnIv) {
    auto config = association();
    config.esn_en = true;
    start(config, false);
    const Bytes first = encrypt(eth());
    EXPECT_NE(iv_of(first), iv_of(encrypt(eth())));
    for (int time = 0; time < 2; ++time) EXPECT_THAT(decrypt(first), Pair(0, eth()));
    ok(doca_flow_crypto_ipsec_update_sn(kSender, uint64_t{5} << 32));
    EXPECT_EQ(decrypt(encrypt(eth())).first, kWrongIcv);
    ok(doca_flow_port_crypto_ipsec_update_sn(ports[0], kReceiver, (uint64_t{5} << 32) - 9));
    EXPECT_THAT(decrypt(encrypt(eth())), Pair(0, eth()));
}

TEST_F(FlowEsp, RepeatsNoIvWhenAKeyIsConfiguredAgain) {
    start();
    std::set<Bytes> ivs;
    for (int count = 0; count < 100; ++count) {
        if (count % 10 == 0) configure(kSender, association());
        ASSERT_TRUE(ivs.insert(iv_of(encrypt(eth()))).second);
    }
}

TEST_F(FlowEsp, DropsWhatAnIcvOfAnotherSizeWouldCorrupt) {
    start();
    auto shorter = association();
    shorter.icv_len = DOCA_FLOW_CRYPTO_ICV_LENGTH_8;
    for (const uint32_t id : {kSender, kReceiver}) configure(id, shorter);
    EXPECT_THAT(transmit(eth()), testing::IsEmpty());
    rule({.domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS,
          .port = 1,
          .actions = {with_cipher(reformat(DOCA_FLOW_CRYPTO_REFORMAT_ENCAP, kTunnel, tunnel(), 8),
                                  DOCA_FLOW_CRYPTO_ACTION_ENCRYPT, kAssociation, kSender)},
          .fwd = to_port(1)});
    EXPECT_EQ(fate(transmit(eth(), 1).at(0).frame), "none");
    EXPECT_EQ(drops(), (Drops{{"other_icv_size", 2}}));
}

TEST_F(FlowEsp, SendsToAnyUdpPortAndKeepsItsChecksumRight) {
    configure(kSender, association());
    configure(kReceiver, association());
    Bytes header = join({udp_header(31337), esp_header()});
    header[6] = 1;
    use_esp(DOCA_FLOW_CRYPTO_HEADER_UDP_ESP_OVER_IPV6, header);
    const Bytes plain = eth({}, ip6());
    const Bytes sealed = encrypt(plain);
    const Bytes esp(sealed.begin() + 62, sealed.end());
    EXPECT_EQ(sealed, eth({}, ip6({}, udp({0, 31337}, esp))));
    EXPECT_THAT(decrypt(eth({}, ip6({}, udp({31337, 4500}, esp)))), Pair(0, plain));
}

TEST_F(FlowEsp, ForgetsAWrongIcvOnceAnotherAssociationFits) {
    start();
    const Bytes sealed = encrypt(eth());
    configure(kSender, association(DOCA_FLOW_CRYPTO_KEY_256));
    constexpr auto kDecrypt = DOCA_FLOW_CRYPTO_ACTION_DECRYPT;
    const Actions unwrap = reformat(DOCA_FLOW_CRYPTO_REFORMAT_DECAP, kTunnel, ethernet_header());
    Pipe* second = rule({.domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_INGRESS,
                         .port = 1,
                         .root = false,
                         .actions = {with_cipher(unwrap, kDecrypt, kAssociation, kReceiver)}});
    rule({.domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_INGRESS,
          .port = 1,
          .actions = {with_cipher(zeroed<Actions>(), kDecrypt, kAssociation, kSender)},
          .fwd = to_pipe(second)});
    EXPECT_EQ(receive({sealed}, 1).at(0).frame, eth());
}

TEST_F(FlowEsp, NumbersAndAcceptsEachPacketOnceAmongThreads) {
    start();
    const auto both = [](auto&& work) {
        auto other = std::async(std::launch::async, work);
        return std::pair(work(), other.get());
    };
    const auto [own, others] = both([&] {
        std::vector<Bytes> sealed(500);
        for (Bytes& frame : sealed) frame = encrypt(eth());
        return sealed;
    });
    std::map<Bytes, Bytes> in_order;
    for (const auto* frames : {&own, &others}) {
        for (const Bytes& frame : *frames) in_order[iv_of(frame)] = frame;
    }
    ASSERT_EQ(in_order.size(), 1000);
    std::vector<Bytes> frames;
    frames.reserve(in_order.size());
    for (const auto& [iv, frame] : in_order) frames.push_back(frame);
    std::ranges::sort(frames, {}, [](const Bytes& frame) { return Bytes(&frame[kEspAt + 4], &frame[kEspAt + 8]); });
    const auto [first, second] = both(
        [&] { return std::ranges::count_if(frames, [&](const Bytes& frame) { return decrypt(frame).first == 0; }); });
    EXPECT_EQ(first + second, 1000);
}

TEST_F(FlowEsp, RefusesToUnwrapAPacketWhoseSyndromeNobodyChecked) {
    configure(kSender, association());
    configure(kReceiver, association());
    rule({.domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_INGRESS,
          .port = 1,
          .actions = {with_cipher(reformat(DOCA_FLOW_CRYPTO_REFORMAT_DECAP, kTunnel, ethernet_header()),
                                  DOCA_FLOW_CRYPTO_ACTION_DECRYPT, kAssociation, kReceiver)}});
    use_esp(kTunnel, tunnel());
    const Bytes sealed = encrypt(eth());
    EXPECT_EQ(receive({sealed, sealed, eth()}, 1).size(), 1);
    EXPECT_EQ(drops(1), (Drops{{"not_authentic", 1}, {"missing_header", 1}}));
}

TEST_F(FlowEsp, SendsASyndromeToTheMissOfAnOrderedListWhoseEntriesGiveTheKeyAndTheHeader) {
    configure(kSender, association());
    configure(kReceiver, association());
    use_esp(kTunnel, tunnel());
    const auto crypto_of = [](const Bytes& header, uint32_t id) {
        const Actions actions = with_cipher(reformat(DOCA_FLOW_CRYPTO_REFORMAT_DECAP, kTunnel, header),
                                            DOCA_FLOW_CRYPTO_ACTION_DECRYPT, kAssociation, id);
        return doca_flow_crypto{true, actions.crypto_encap, actions.crypto};
    };
    doca_flow_crypto crypto = crypto_of(Bytes(14, 0xFF), kPerEntry);
    Actions meta = mark(kPerEntry);
    std::array<doca_flow_ordered_list_element, 2> elements{};
    elements[0].actions = &meta;
    elements[1].type = DOCA_FLOW_ORDERED_LIST_ELEMENT_CRYPTO;
    elements[1].crypto = &crypto;
    doca_flow_ordered_list list{0, 2, elements.data()};
    Pipe* lists = pipe({.type = DOCA_FLOW_PIPE_ORDERED_LIST,
                        .domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_INGRESS,
                        .port = 1,
                        .root = false,
                        .miss = to_kernel(),
                        .more = [&](doca_flow_pipe_cfg* cfg) {
                            return doca_flow_pipe_cfg_set_ordered_lists(cfg, std::array{&list}.data(), 1);
                        }});
    crypto = crypto_of(ethernet_header(), kReceiver);
    meta = mark(7);
    std::swap(elements[0], elements[1]);
    ok(doca_flow_pipe_ordered_list_add_entry(0, lists, 0, &list, nullptr, kNow, nullptr, nullptr));
    doca_flow_fwd into = forward(DOCA_FLOW_FWD_ORDERED_LIST_PIPE);
    into.ordered_list_pipe = {lists, 0};
    process();
    rule({.port = 1, .fwd = into});

    const Bytes sealed = encrypt(eth());
    const Departure good = receive({sealed}, 1).at(0);
    EXPECT_EQ(std::pair(good.meta, good.frame), std::pair(7U, eth()));
    EXPECT_EQ(fate(sealed, 1), "kernel 1");
}

TEST_F(FlowEsp, AddsAndRemovesAMarkerBehindUdp) {
    constexpr auto kMarker = DOCA_FLOW_CRYPTO_HEADER_NON_ESP_MARKER;
    rule({.domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS,
          .actions = {reformat(DOCA_FLOW_CRYPTO_REFORMAT_ENCAP, kMarker, Bytes(8))},
          .fwd = to_port(0)});
    rule({.actions = {reformat(DOCA_FLOW_CRYPTO_REFORMAT_DECAP, kMarker, Bytes(8))}});
    const auto over_udp = [](const Bytes& data) { return eth({}, ip4({}, udp({4500, 4500, false}, data))); };
    EXPECT_EQ(encrypt(over_udp(esp_header())), over_udp(join({Bytes(8), esp_header()})));
    EXPECT_EQ(through(over_udp(join({Bytes(8), esp_header()}))).frame, over_udp(esp_header()));
    EXPECT_EQ(fate(over_udp(Bytes(7))), "none");
    const auto summed = [](const Bytes& data) { return eth({}, ip6({}, udp({4500, 4500}, data))); };
    EXPECT_EQ(through(summed(join({Bytes(8), esp_header()}))).frame, summed(esp_header()));
}

TEST_F(FlowEsp, DropsWhatItCannotWrap) {
    configure(kSender, association());
    configure(kReceiver, association());
    use_esp(DOCA_FLOW_CRYPTO_HEADER_ESP_OVER_IPV4, esp_header());
    for (const Bytes& frame : {eth({}, {0x0806, payload()}), eth({}, ip4({.fragment = 0x2000})),
                               eth({}, ip4({}, udp({}, payload(9216 - 42))))})
        EXPECT_THAT(transmit(frame), testing::IsEmpty());
    EXPECT_EQ(drops(), (Drops{{"missing_header", 2}, {"too_big", 1}}));
}

TEST_F(FlowEsp, NamesWhatIsWrongWithAKeyOrARule) {
    auto shared = zeroed<doca_flow_shared_resource_cfg>();
    const auto set = [&](auto change) {
        shared.ipsec_sa_cfg = association();
        change(shared.ipsec_sa_cfg);
        return doca_flow_shared_resource_set_cfg(DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA, kSender, &shared);
    };
    refused(set([](auto& own) { own.key_cfg.key = nullptr; }), DOCA_ERROR_INVALID_VALUE, {"key is null"});
    refused(set([](auto& own) { all_ones(own.key_cfg.key_type); }), DOCA_ERROR_INVALID_VALUE, {"key_type"});
    refused(set([](auto& own) { own.sn_initial = uint64_t{1} << 32; }), DOCA_ERROR_INVALID_VALUE, {"sn_initial"});

    const auto create = [&](const Actions& actions,
                            doca_flow_pipe_domain domain = DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS) {
        return try_pipe({.domain = domain, .actions = {actions}, .fwd = to_port(0)});
    };
    const Actions encrypts = with_cipher(zeroed<Actions>(), DOCA_FLOW_CRYPTO_ACTION_ENCRYPT, kAssociation, kSender);
    refused(create(encrypts), DOCA_ERROR_INVALID_VALUE, {"IPsec SA 0 is not configured"});
    refused(create(encrypts, DOCA_FLOW_PIPE_DOMAIN_EGRESS), DOCA_ERROR_INVALID_VALUE, {"SECURE_EGRESS"});
    constexpr auto kEncap = DOCA_FLOW_CRYPTO_REFORMAT_ENCAP;
    refused(create(reformat(kEncap, kTunnel, tunnel(), 10)), DOCA_ERROR_INVALID_VALUE, {"icv_size is 10"});
    refused(create(reformat(kEncap, kTunnel, esp_header())), DOCA_ERROR_INVALID_VALUE, {"Ethernet header"});
    refused(create(reformat(kEncap, kTunnel, tunnel_header(true, 50, Bytes(8, 1)))), DOCA_ERROR_INVALID_VALUE,
            {"62 bytes", "its IV"});
    refused(create(reformat(kEncap, DOCA_FLOW_CRYPTO_HEADER_ESP_OVER_LAN)), DOCA_ERROR_NOT_SUPPORTED, {"OVER_LAN"});
    EXPECT_THAT(process(), ElementsAre());
}

}  // namespace
}  // namespace softdpu::test::flow
