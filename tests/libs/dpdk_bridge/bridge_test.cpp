// SPDX-License-Identifier: Apache-2.0
// EAL starts once in a process, so each case needs its own, as ctest gives it.
#include <doca_bitfield.h>
#include <doca_dpdk.h>
#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_flow.h>
#include <rte_thash.h>
#include <softdpu/dpdk.h>
#include <softdpu/flow.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "support/doca.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

constexpr uint16_t kQueues = 4;
constexpr unsigned kMbufs = 2047;
constexpr uint32_t kMeta = 0x01020304;

/// UDP from 10.0.0.`host` to 10.0.0.200.
Bytes udp_frame(uint8_t host, size_t size = 64) {
    Bytes frame{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 8, 0, 0x45, 0, 0, 0, 0, 0, 0, 0, 64, 17, 0, 0};
    frame.insert(frame.end(), {10, 0, 0, host, 10, 0, 0, 200, 0, 7, 0, 9, 0, 0, 0, 0});
    frame.resize(size, host);
    for (const auto& [offset, length] : {std::pair{16U, size - 14}, std::pair{38U, size - 34}}) {
        frame[offset] = static_cast<uint8_t>(length >> 8);
        frame[offset + 1] = static_cast<uint8_t>(length);
    }
    return frame;
}

class DpdkProbe : public testing::Test {
protected:
    void SetUp() override {
        std::string words[] = {"test", "--lcores=0@(" + std::to_string(sched_getcpu()) + ")", "-m64"};
        char* pointers[] = {words[0].data(), words[1].data(), words[2].data()};
        int argc = 3;
        char** argv = pointers;
        ok(softdpu_dpdk_adapt_eal_args(&argc, &argv));
        ASSERT_GE(rte_eal_init(argc, argv), 0);
    }

    void TearDown() override {
        if (eal_runs) rte_eal_cleanup();
    }

    doca_dev* device = open_device("03:00.0");
    bool eal_runs = true;
};

TEST(DpdkProbeTooEarly, NeedsEal) {
    doca_dev* device = open_device("03:00.0");
    refused(doca_dpdk_port_probe(device, ""), DOCA_ERROR_BAD_STATE, {"rte_eal_init"});
}

TEST_F(DpdkProbe, MapsPortsAndDevicesBothWays) {
    doca_dev* second = open_device("03:00.1");
    uint16_t id = 9;
    refused(doca_dpdk_get_first_port_id(second, &id), DOCA_ERROR_NOT_FOUND, {"p1"});
    ok(doca_dpdk_port_probe(device, "dv_flow_en=2"));
    ok(doca_dpdk_port_probe(second, ""));
    refused(doca_dpdk_port_probe(second, ""), DOCA_ERROR_ALREADY_EXIST, {"p1", "port 1"});
    EXPECT_EQ(get(doca_dpdk_get_first_port_id, second), 1);

    rte_ether_addr address{};
    Bytes expected(6);
    ASSERT_EQ(rte_eth_macaddr_get(1, &address), 0);
    ok(doca_devinfo_get_mac_addr(doca_dev_as_devinfo(second), expected.data(), 6));
    EXPECT_THAT(address.addr_bytes, testing::ElementsAreArray(expected));

    ASSERT_EQ(rte_eth_dev_close(0), 0);
    refused(doca_dpdk_get_first_port_id(device, &id), DOCA_ERROR_NOT_FOUND, {"p0"});
    ok(doca_dpdk_port_probe(device, ""));
    EXPECT_EQ(get(doca_dpdk_get_first_port_id, device), 0);

    eal_runs = rte_eal_cleanup() != 0;
    doca_dev* found = nullptr;
    ok(doca_dpdk_port_as_dev(1, &found));
    EXPECT_EQ(found, second);
    refused(doca_dpdk_port_as_dev(2, &found), DOCA_ERROR_NOT_FOUND, {"port 2"});
    ok(doca_dev_close(second));
}

TEST_F(DpdkProbe, RepresentorsFollowTheirDevice) {
    doca_devinfo_rep** list = nullptr;
    uint32_t count = 0;
    doca_dev_rep* representor = nullptr;
    EXPECT_EQ(get(doca_dpdk_cap_is_rep_port_supported, doca_dev_as_devinfo(device)), 1);
    ok(doca_devinfo_rep_create_list(device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    ok(doca_dev_rep_open(list[0], &representor));
    ok(doca_devinfo_rep_destroy_list(list));

    refused(doca_dpdk_port_probe_with_representors(open_device("03:00.1"), nullptr, &representor, 1),
            DOCA_ERROR_INVALID_VALUE, {"representor 0", "p1"});
    doca_dev_rep* twice[] = {representor, representor};
    refused(doca_dpdk_port_probe_with_representors(device, nullptr, twice, 2), DOCA_ERROR_ALREADY_EXIST, {"pf0hpf"});
    EXPECT_EQ(rte_eth_dev_count_avail(), 0);

    ok(doca_dpdk_port_probe_with_representors(device, nullptr, &representor, 1));
    for (const uint16_t id : {uint16_t{0}, uint16_t{1}}) {
        rte_eth_dev_info info{};
        ASSERT_EQ(rte_eth_dev_info_get(id, &info), 0);
        EXPECT_EQ((*info.dev_flags & RTE_ETH_DEV_REPRESENTOR) != 0, id == 1);
    }
    doca_dev_rep* opened = nullptr;
    refused(doca_dpdk_open_dev_rep_by_port_id(0, device, &opened), DOCA_ERROR_NOT_FOUND, {"not a representor"});
    ok(doca_dpdk_open_dev_rep_by_port_id(1, device, &opened));
    EXPECT_EQ(opened, representor);
    ok(doca_dev_rep_close(opened));
    ok(doca_dev_rep_close(representor));
}

/// A port whose ingress sets kMeta and spreads over the queues, and whose egress drops the metadata 13.
class DpdkDatapath : public DpdkProbe {
protected:
    void start() {
        ok(doca_dpdk_port_probe(device, ""));
        pool = rte_pktmbuf_pool_create("pool", kMbufs, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
        rte_eth_conf conf{};
        ASSERT_EQ(rte_flow_dynf_metadata_register(), 0);
        ASSERT_EQ(rte_eth_dev_configure(0, kQueues, 1, &conf), 0);
        for (uint16_t queue = 0; queue < kQueues; ++queue) {
            ASSERT_EQ(rte_eth_rx_queue_setup(0, queue, 1024, 0, nullptr, pool), 0);
        }
        ASSERT_EQ(rte_eth_tx_queue_setup(0, 0, 1024, 0, nullptr), 0);
        ASSERT_EQ(rte_eth_dev_start(0), 0);

        doca_flow_cfg* cfg = nullptr;
        ok(doca_flow_cfg_create(&cfg));
        ok(doca_flow_cfg_set_mode_args(cfg, "vnf,hws"));
        ok(doca_flow_cfg_set_pipe_queues(cfg, kQueues));
        ok(doca_flow_cfg_set_rss_key(cfg, key.data(), 40));
        ok(doca_flow_init(cfg));
        ok(doca_flow_cfg_destroy(cfg));
        start_flow_port();
    }

    void start_flow_port() {
        doca_flow_port_cfg* cfg = nullptr;
        ok(doca_flow_port_cfg_create(&cfg));
        ok(doca_flow_port_cfg_set_port_id(cfg, 0));
        ok(doca_flow_port_cfg_set_dev(cfg, device));
        ok(doca_flow_port_start(cfg, &port));
        ok(doca_flow_port_cfg_destroy(cfg));

        uint16_t queues[] = {0, 1, 2, 3};
        doca_flow_match match{};
        doca_flow_actions actions{};
        doca_flow_fwd fwd{};
        actions.meta.pkt_meta = DOCA_HTOBE32(kMeta);
        fwd.type = DOCA_FLOW_FWD_RSS;
        fwd.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
        fwd.rss = {DOCA_FLOW_RSS_IPV4, 0, queues, kQueues, DOCA_FLOW_RSS_HASH_FUNCTION_TOEPLITZ};
        add_root(DOCA_FLOW_PIPE_DOMAIN_DEFAULT, match, match, &actions, fwd);

        doca_flow_match mask{};
        match.meta.pkt_meta = DOCA_HTOBE32(13);
        mask.meta.pkt_meta = UINT32_MAX;
        fwd.type = DOCA_FLOW_FWD_DROP;
        add_root(DOCA_FLOW_PIPE_DOMAIN_EGRESS, match, mask, nullptr, fwd);
    }

    void add_root(doca_flow_pipe_domain domain, const doca_flow_match& match, const doca_flow_match& mask,
                  doca_flow_actions* actions, const doca_flow_fwd& fwd) const {
        doca_flow_pipe_cfg* cfg = nullptr;
        doca_flow_pipe* pipe = nullptr;
        ok(doca_flow_pipe_cfg_create(&cfg, port));
        ok(doca_flow_pipe_cfg_set_name(cfg, "root"));
        ok(doca_flow_pipe_cfg_set_domain(cfg, domain));
        ok(doca_flow_pipe_cfg_set_is_root(cfg, true));
        ok(doca_flow_pipe_cfg_set_match(cfg, &match, &mask));
        if (actions != nullptr) ok(doca_flow_pipe_cfg_set_actions(cfg, &actions, nullptr, nullptr, 1));
        ok(doca_flow_pipe_create(cfg, &fwd, nullptr, &pipe));
        ok(doca_flow_pipe_cfg_destroy(cfg));
        ok(doca_flow_pipe_basic_add_entry(0, pipe, &match, 0, actions, nullptr, nullptr, 0, nullptr, nullptr));
        ok(doca_flow_entries_process(port, 0, 0, 0));
    }

    void TearDown() override {
        if (port != nullptr) ok(doca_flow_port_stop(port));
        doca_flow_destroy();
        if (pool != nullptr) {
            EXPECT_EQ(rte_mempool_avail_count(pool), kMbufs);
        }
        DpdkProbe::TearDown();
    }

    void arrive(const Bytes& frame) const {
        const softdpu_flow_packet packet{frame.data(), static_cast<uint32_t>(frame.size()), 0, 0, 0};
        ok(softdpu_flow_port_receive(port, &packet, 1));
    }

    /// Empties all the queues.
    static std::vector<Bytes> receive(const std::function<void(rte_mbuf*, uint16_t)>& look = nullptr) {
        std::vector<Bytes> frames;
        for (uint16_t queue = 0; queue < kQueues; ++queue) {
            rte_mbuf* mbufs[8];
            while (const uint16_t count = rte_eth_rx_burst(0, queue, mbufs, 8)) {
                for (rte_mbuf* mbuf : std::span(mbufs, count)) {
                    const auto* data = rte_pktmbuf_mtod(mbuf, const uint8_t*);
                    frames.emplace_back(data, data + mbuf->pkt_len);
                    if (look) look(mbuf, queue);
                    rte_pktmbuf_free(mbuf);
                }
            }
        }
        return frames;
    }

    /// Whether DPDK took it. A long frame becomes a chain.
    bool send(const Bytes& frame, uint32_t meta = 0) const {
        rte_mbuf* head = nullptr;
        for (size_t offset = 0; offset < frame.size(); offset += 2000) {
            const auto size = static_cast<uint16_t>(std::min<size_t>(2000, frame.size() - offset));
            rte_mbuf* segment = rte_pktmbuf_alloc(pool);
            std::copy_n(&frame[offset], size, rte_pktmbuf_append(segment, size));
            if (head == nullptr) head = segment;
            if (head != segment) rte_pktmbuf_chain(head, segment);
        }
        if (head == nullptr) return false;
        *RTE_FLOW_DYNF_METADATA(head) = meta;
        head->ol_flags |= RTE_MBUF_DYNFLAG_TX_METADATA;
        if (rte_eth_tx_burst(0, 0, &head, 1) == 1) return true;
        rte_pktmbuf_free(head);
        return false;
    }

    void watch_wire() {
        const auto sink = [](void* cookie, const softdpu_flow_packet* packets, size_t count) {
            for (const softdpu_flow_packet& packet : std::span(packets, count)) {
                static_cast<std::vector<Bytes>*>(cookie)->emplace_back(packet.data, packet.data + packet.length);
            }
            return count;
        };
        ok(softdpu_flow_port_set_sink(port, SOFTDPU_FLOW_EXIT_WIRE, sink, &wire));
    }

    Bytes key = random_bytes(40, 1);
    rte_mempool* pool = nullptr;
    doca_flow_port* port = nullptr;
    std::vector<Bytes> wire;
};

TEST_F(DpdkDatapath, ReceivesWhatGoesToRssWithItsMetadataAndHash) {
    start();
    EXPECT_THAT(receive(), testing::IsEmpty());
    std::vector<Bytes> sent;
    for (uint8_t host = 0; host < 100; ++host) arrive(sent.emplace_back(udp_frame(host, 60U + host)));
    const auto got = receive([&](rte_mbuf* mbuf, uint16_t queue) {
        uint32_t addresses[] = {0x0A000000U + rte_pktmbuf_mtod(mbuf, const uint8_t*)[29], 0x0A0000C8};
        EXPECT_EQ(mbuf->hash.rss, rte_softrss(addresses, 2, key.data()));
        EXPECT_EQ(mbuf->hash.rss % kQueues, queue);
        EXPECT_EQ(*RTE_FLOW_DYNF_METADATA(mbuf), kMeta);
        EXPECT_EQ(mbuf->ol_flags, RTE_MBUF_F_RX_RSS_HASH | RTE_MBUF_DYNFLAG_RX_METADATA);
        EXPECT_EQ(mbuf->packet_type, RTE_PTYPE_L2_ETHER | RTE_PTYPE_L3_IPV4 | RTE_PTYPE_L4_UDP);
        EXPECT_EQ(mbuf->pool, pool);
    });
    EXPECT_THAT(got, testing::UnorderedElementsAreArray(sent));
}

TEST_F(DpdkDatapath, SendsIntoTheEgressDomain) {
    start();
    watch_wire();
    EXPECT_TRUE(send(udp_frame(1), 12));
    EXPECT_TRUE(send(udp_frame(2), 13));
    EXPECT_TRUE(send(udp_frame(3, SOFTDPU_FLOW_MAX_FRAME)));
    EXPECT_TRUE(send(udp_frame(4, 20000)));
    EXPECT_THAT(wire, testing::ElementsAre(udp_frame(1), udp_frame(3, SOFTDPU_FLOW_MAX_FRAME)));
    EXPECT_EQ(get(softdpu_flow_port_get_counters, port).bad_size, 1U);
}

TEST_F(DpdkDatapath, ReceivesWhatItSendsToItsOwnAddress) {
    start();
    Bytes frame = udp_frame(1);
    ok(doca_devinfo_get_mac_addr(doca_dev_as_devinfo(device), frame.data(), 6));
    EXPECT_TRUE(send(frame));
    EXPECT_THAT(receive(), testing::ElementsAre(frame));
}

TEST_F(DpdkDatapath, CountsWhatAFullQueueLoses) {
    start();
    for (int i = 0; i < 1030; ++i) arrive(udp_frame(1));
    EXPECT_EQ(receive().size(), 1024U);
    EXPECT_EQ(get(softdpu_flow_port_get_counters, port).lost[SOFTDPU_FLOW_EXIT_QUEUES], 6U);
}

TEST_F(DpdkDatapath, SaysWhyItDropsAFrameThatOutgrowsAnMbuf) {
    start();
    take_log();
    for (const size_t size : {2049U, 2048U}) arrive(udp_frame(1, size));
    EXPECT_THAT(receive(), testing::ElementsAre(udp_frame(1, 2048)));
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("2049 bytes: its mbufs hold 2048")));
}

TEST_F(DpdkDatapath, StopsUnderTrafficAndStartsAgain) {
    start();
    std::atomic<bool> has_sent{false};
    std::thread sender([&] {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
        while (send(udp_frame(1)) && std::chrono::steady_clock::now() < deadline) has_sent = true;
        EXPECT_TRUE(has_sent.exchange(true));
    });
    while (!has_sent) std::this_thread::yield();
    ok(doca_flow_port_stop(port));
    sender.join();
    EXPECT_FALSE(send(udp_frame(1)));

    start_flow_port();
    watch_wire();
    arrive(udp_frame(2));
    EXPECT_TRUE(send(udp_frame(3)));
    EXPECT_THAT(receive(), testing::ElementsAre(udp_frame(2)));
    EXPECT_THAT(wire, testing::ElementsAre(udp_frame(3)));
}

TEST_F(DpdkDatapath, FlowMayOutliveEal) {
    start();
    rte_eth_dev_stop(0);
    rte_eth_dev_close(0);
    rte_mempool_free(std::exchange(pool, nullptr));
    eal_runs = rte_eal_cleanup() != 0;
    arrive(udp_frame(1));
    EXPECT_EQ(get(softdpu_flow_port_get_counters, port).received, 1U);
}

TEST_F(DpdkDatapath, AForkedChildTakesNeitherPacketsNorMbufs) {
    start();
    arrive(udp_frame(1));
    Peer([&](Peer&) {
        EXPECT_THAT(receive(), testing::IsEmpty());
        EXPECT_EQ(doca_dpdk_port_probe(open_device("03:00.1"), ""), DOCA_ERROR_BAD_STATE);
        ok(doca_flow_port_stop(port));
        doca_flow_destroy();
    }).join();
    EXPECT_THAT(receive(), testing::ElementsAre(udp_frame(1)));
}

}  // namespace
}  // namespace softdpu::test
