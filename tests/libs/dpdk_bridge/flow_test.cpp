// SPDX-License-Identifier: Apache-2.0
// A DPDK port together with a Flow port.
#include <doca_bitfield.h>
#include <rte_flow.h>
#include <rte_thash.h>
#include <softdpu/flow.h>

#include <atomic>
#include <thread>

#include "libs/dpdk_bridge/rig.hpp"
#include "support/allocations.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

constexpr uint16_t kQueues = 4;
constexpr unsigned kMbufs = 2047;
constexpr uint32_t kMeta = 0x01020304;

/// A port whose ingress sets kMeta and spreads over the queues, and whose egress drops the metadata 13.
class DpdkDatapath : public Eal {
protected:
    void start() {
        ok(doca_dpdk_port_probe(device, ""));
        pool = make_pool("pool", kMbufs);
        rte_eth_conf conf{};
        ASSERT_EQ(rte_flow_dynf_metadata_register(), 0);
        ASSERT_EQ(rte_eth_dev_configure(0, kQueues, 1, &conf), 0);
        for (uint16_t queue = 0; queue < kQueues; ++queue) {
            ASSERT_EQ(rte_eth_rx_queue_setup(0, queue, 300, 0, nullptr, pool), 0);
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
            EXPECT_EQ(rte_eth_dev_stop(0), 0);
            EXPECT_EQ(rte_mempool_avail_count(pool), kMbufs);
        }
        Eal::TearDown();
    }

    void arrive(const Bytes& frame) const {
        const softdpu_flow_packet packet{frame.data(), static_cast<uint32_t>(frame.size()), 0, 0, 0};
        ok(softdpu_flow_port_receive(port, &packet, 1));
    }

    static std::vector<Bytes> receive(const Look& look = nullptr) { return poll_queues(0, kQueues, look); }

    bool send(const Bytes& frame, uint32_t meta = 0) const {
        rte_mbuf* mbuf = make_mbuf(pool, frame);
        *RTE_FLOW_DYNF_METADATA(mbuf) = meta;
        mbuf->ol_flags |= RTE_MBUF_DYNFLAG_TX_METADATA;
        return rte_eth_tx_burst(0, 0, &mbuf, 1) == 1;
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
        EXPECT_EQ(mbuf->packet_type, RTE_PTYPE_L2_ETHER | RTE_PTYPE_L3_IPV4_EXT_UNKNOWN | RTE_PTYPE_L4_UDP);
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
    EXPECT_EQ(xstat_of(0, "dropped_bad_size"), 1U);
}

TEST_F(DpdkDatapath, ReceivesWhatItSendsToItsOwnAddress) {
    start();
    Bytes frame = udp_frame(1);
    ok(doca_devinfo_get_mac_addr(doca_dev_as_devinfo(device), frame.data(), 6));
    EXPECT_TRUE(send(frame));
    EXPECT_THAT(receive(), testing::ElementsAre(frame));
}

TEST_F(DpdkDatapath, BurstsDoNotAllocate) {
    start();
    const auto discard = [](void* /*cookie*/, const softdpu_flow_packet* /*packets*/, size_t count) { return count; };
    ok(softdpu_flow_port_set_sink(port, SOFTDPU_FLOW_EXIT_WIRE, discard, nullptr));
    const Bytes frame = udp_frame(1);
    const auto forward = [&] {
        arrive(frame);
        for (uint16_t queue = 0; queue < kQueues; ++queue) {
            rte_mbuf* mbuf = nullptr;
            rte_eth_tx_burst(0, 0, &mbuf, rte_eth_rx_burst(0, queue, &mbuf, 1));
        }
    };
    forward();
    const size_t before = allocation_count();
    for (int i = 0; i < 1000; ++i) forward();
    EXPECT_EQ(allocation_count(), before);
    EXPECT_EQ(stats_of(0).opackets, 1001U);
}

TEST_F(DpdkDatapath, ThreadsDeliverToOneQueueWithoutLosingCount) {
    constexpr uint64_t kEach = 3000;
    start();
    const Bytes frames[] = {udp_frame(1, 64), udp_frame(1, 200), udp_frame(1, 1400)};
    std::vector<std::jthread> senders;
    for (const Bytes& frame : frames) {
        senders.emplace_back([&] {
            for (uint64_t i = 0; i < kEach; ++i) arrive(frame);
        });
    }
    await([&] {
        for (const Bytes& frame : receive()) EXPECT_NE(std::ranges::find(frames, frame), std::end(frames));
        return stats_of(0).ipackets + stats_of(0).imissed == std::size(frames) * kEach;
    });
    EXPECT_GE(stats_of(0).ipackets, 300U);
    EXPECT_EQ(stats_of(0).imissed, xstat_of(0, "dropped_queue_full"));
}

TEST_F(DpdkDatapath, TheFlowPortStopsUnderTrafficAndStartsAgain) {
    start();
    std::atomic<unsigned> sent{0};
    {
        const std::jthread sender([&](const std::stop_token& stop) {
            while (!stop.stop_requested() && send(udp_frame(1))) ++sent;
        });
        await([&] { return sent > 0; });
        ok(doca_flow_port_stop(port));
        await([&, at_stop = sent.load()] { return sent > at_stop + 1; });
    }
    start_flow_port();
    watch_wire();
    arrive(udp_frame(2));
    EXPECT_TRUE(send(udp_frame(3)));
    EXPECT_THAT(receive(), testing::ElementsAre(udp_frame(2)));
    EXPECT_THAT(wire, testing::ElementsAre(udp_frame(3)));
}

TEST_F(DpdkDatapath, FlowMayOutliveEal) {
    start();
    take_log();
    rte_eth_dev_stop(0);
    rte_eth_dev_close(0);
    rte_mempool_free(std::exchange(pool, nullptr));
    eal_runs = rte_eal_cleanup() != 0;
    arrive(udp_frame(1));
    EXPECT_THAT(take_log(), testing::Contains(testing::HasSubstr("no_queue")));
}

TEST_F(DpdkDatapath, AForkedChildTakesNeitherPacketsNorMbufs) {
    start();
    arrive(udp_frame(1));
    Peer([&](Peer&) {
        EXPECT_THAT(receive(), testing::IsEmpty());
        EXPECT_EQ(doca_dpdk_port_probe(open_device("03:00.1"), ""), DOCA_ERROR_BAD_STATE);
        EXPECT_EQ(rte_eth_dev_stop(0), -EPERM);
        ok(doca_flow_port_stop(port));
        doca_flow_destroy();
    }).join();
    EXPECT_THAT(receive(), testing::ElementsAre(udp_frame(1)));
}

}  // namespace
}  // namespace softdpu::test
