// SPDX-License-Identifier: Apache-2.0
#include <rte_thash.h>

#include "libs/dpdk_bridge/rig.hpp"
#include "runtime/netdev/captures.hpp"

namespace softdpu::test {
namespace {

using testing::ElementsAre;
using DpdkReceive = CabledPorts;

TEST_F(DpdkReceive, AQueueHoldsWhatWasAskedAndCountsTheRest) {
    start(1, 100);
    rte_eth_rxq_info info{};
    ASSERT_EQ(rte_eth_rx_queue_info_get(kPort, 0, &info), 0);
    EXPECT_EQ(info.nb_desc, 100);
    for (uint8_t host = 0; host < 106; ++host) arrive(udp_frame(host));
    await([] { return stats_of(kPort).imissed == 6; });
    EXPECT_EQ(xstat_of(kPort, "dropped_queue_full"), 6U);
    EXPECT_EQ(rte_eth_rx_queue_count(kPort, 0), 100);
    EXPECT_EQ(rte_eth_rx_descriptor_status(kPort, 0, 99), RTE_ETH_RX_DESC_DONE);
    const std::vector<Bytes> frames = received(100);
    for (uint8_t host = 0; host < 100; ++host) EXPECT_EQ(frames[host], udp_frame(host));
    EXPECT_EQ(stats_of(kPort).ipackets, 100U);
    EXPECT_EQ(stats_of(kPort).q_ibytes[0], 6400U);

    ASSERT_EQ(rte_eth_xstats_reset(kPort), 0);
    EXPECT_EQ(stats_of(kPort).ipackets + stats_of(kPort).imissed + xstat_of(kPort, "dropped_queue_full"), 0U);
}

TEST_F(DpdkReceive, ScattersOverTheRingsEnd) {
    conf.rxmode.mtu = 9000;
    conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER;
    start(1, 7);
    for (const size_t size : {2048U, 2049U, 9014U, 4096U, 60U, 9022U, 6145U}) {
        arrive(udp_frame(1, size));
        const auto check = [&](rte_mbuf* mbuf, uint16_t /*queue*/) { EXPECT_EQ(mbuf->nb_segs, (size + 2047) / 2048); };
        EXPECT_THAT(received(1, check), ElementsAre(udp_frame(1, size)));
    }
}

TEST_F(DpdkReceive, CountsWhatExceedsTheMtu) {
    start();
    for (const size_t size : {1523U, 1522U}) arrive(udp_frame(1, size));
    EXPECT_THAT(received(1), ElementsAre(udp_frame(1, 1522)));
    EXPECT_EQ(stats_of(kPort).ierrors, 1U);
    EXPECT_EQ(xstat_of(kPort, "dropped_too_long_for_queue"), 1U);

    ASSERT_EQ(rte_eth_dev_set_mtu(kPort, 2034), 0);
    for (const size_t size : {2049U, 2048U}) arrive(udp_frame(1, size));
    EXPECT_THAT(received(1), ElementsAre(udp_frame(1, 2048)));
    take_log();
    EXPECT_EQ(rte_eth_dev_set_mtu(kPort, 2035), -EINVAL);
    EXPECT_THAT(take_log(), ElementsAre(testing::HasSubstr("RTE_ETH_RX_OFFLOAD_SCATTER")));
}

TEST_F(DpdkReceive, DoesNotStartWithTooFewMbufs) {
    set_up(2, 1024);
    take_log();
    EXPECT_EQ(rte_eth_dev_start(kPort), -ENOMEM);
    EXPECT_THAT(take_log(), ElementsAre(testing::HasSubstr("'pool' has 1023 mbufs left")));
    start(2, 512);
    arrive(udp_frame(1));
    EXPECT_THAT(received(1), ElementsAre(udp_frame(1)));
}

TEST_F(DpdkReceive, CountsWhatFindsThePoolEmptyAndRecovers) {
    start(1, 2);
    std::vector<rte_mbuf*> hoard(kMbufs - 2);
    ASSERT_EQ(rte_pktmbuf_alloc_bulk(pool, hoard.data(), kMbufs - 2), 0);
    for (int i = 0; i < 2; ++i) {
        arrive(udp_frame(1));
        rte_mbuf*& mbuf = hoard.emplace_back();
        await([&] { return rte_eth_rx_burst(kPort, 0, &mbuf, 1) == 1; });
    }
    EXPECT_EQ(stats_of(kPort).rx_nombuf, 2U);
    arrive(udp_frame(2));
    await([] { return stats_of(kPort).imissed == 1; });
    EXPECT_EQ(xstat_of(kPort, "dropped_no_buffer"), 1U);

    rte_pktmbuf_free_bulk(hoard.data(), kMbufs);
    EXPECT_THAT(poll_queues(kPort, 1), testing::IsEmpty());
    arrive(udp_frame(3));
    EXPECT_THAT(received(1), ElementsAre(udp_frame(3)));
}

TEST_F(DpdkReceive, TellsTypesAndVerifiesChecksums) {
    constexpr uint32_t kIp4 = RTE_PTYPE_L2_ETHER | RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
    conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_CHECKSUM;
    start();
    const auto expect = [&](Bytes frame, size_t offset, uint8_t flip, uint32_t type, uint64_t flags) {
        frame[offset] ^= flip;
        arrive(frame);
        received(1, [&](rte_mbuf* mbuf, uint16_t /*queue*/) {
            EXPECT_EQ(mbuf->packet_type, type) << offset;
            EXPECT_EQ(mbuf->ol_flags, flags) << offset;
        });
    };
    const Bytes tcp = ip4_frame(IPPROTO_TCP, 1, 99);
    expect(tcp, 0, 0, kIp4 | RTE_PTYPE_L4_TCP, RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD);
    expect(tcp, 98, 1, kIp4 | RTE_PTYPE_L4_TCP, RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_BAD);
    expect(udp_frame(1), 22, 1, kIp4 | RTE_PTYPE_L4_UDP, RTE_MBUF_F_RX_IP_CKSUM_BAD | RTE_MBUF_F_RX_L4_CKSUM_GOOD);
    expect(udp_frame(1), 20, 0x20, kIp4 | RTE_PTYPE_L4_FRAG, RTE_MBUF_F_RX_IP_CKSUM_BAD);
    expect(udp_frame(1), 13, 6, RTE_PTYPE_L2_ETHER, 0);
    EXPECT_EQ(rte_eth_dev_get_supported_ptypes(kPort, RTE_PTYPE_L4_MASK, nullptr, 0), 4);
}

TEST_F(DpdkReceive, SpreadsByTheKeyTypesAndTableOfRss) {
    Bytes key = random_bytes(40, 1);
    rte_eth_rss_conf& rss = conf.rx_adv_conf.rss_conf;
    conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
    rss.rss_key = key.data();
    rss.rss_key_len = 40;
    rss.rss_hf = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP;
    start(3);
    const auto expect = [&](uint8_t protocol, uint32_t words, const std::function<uint32_t(uint32_t)>& queue_of) {
        for (uint8_t host = 0; host < 50; ++host) arrive(ip4_frame(protocol, host, 64));
        received(50, [&](rte_mbuf* mbuf, uint16_t queue) {
            uint32_t tuple[] = {0x0A000000U + bytes_of(mbuf)[29], 0x0A0000C8, 7 << 16 | 9};
            EXPECT_EQ(mbuf->hash.rss, rte_softrss(tuple, words, key.data()));
            EXPECT_EQ(queue, queue_of(mbuf->hash.rss % 512));
        });
    };
    expect(IPPROTO_UDP, 3, [](uint32_t index) { return index % 3; });
    expect(IPPROTO_TCP, 2, [](uint32_t index) { return index % 3; });

    rte_eth_rss_reta_entry64 groups[8]{};
    for (uint16_t group = 0; group < 8; ++group) {
        groups[group].mask = UINT64_MAX;
        std::ranges::fill(groups[group].reta, group % 2);
    }
    ASSERT_EQ(rte_eth_dev_rss_reta_update(kPort, groups, 512), 0);
    EXPECT_EQ(rte_eth_dev_rss_reta_update(kPort, groups, 128), -EINVAL);
    std::ranges::reverse(key);
    rss.rss_hf = RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_L3_SRC_ONLY;
    ASSERT_EQ(rte_eth_dev_rss_hash_update(kPort, &rss), 0);
    expect(IPPROTO_UDP, 1, [](uint32_t index) { return index / 64 % 2; });

    Bytes stored(40);
    rss.rss_key = stored.data();
    groups[1].reta[5] = 9;
    ASSERT_EQ(rte_eth_dev_rss_hash_conf_get(kPort, &rss), 0);
    ASSERT_EQ(rte_eth_dev_rss_reta_query(kPort, groups, 512), 0);
    EXPECT_EQ(stored, key);
    EXPECT_EQ(groups[1].reta[5], 1);
}

TEST_F(DpdkReceive, FiltersByAddressUnlessPromiscuous) {
    start();
    ASSERT_EQ(rte_eth_promiscuous_disable(kPort), 0);
    rte_ether_addr own{};
    ASSERT_EQ(rte_eth_macaddr_get(kPort, &own), 0);
    const auto to = [](const rte_ether_addr& address) {
        Bytes frame = udp_frame(1);
        std::ranges::copy(address.addr_bytes, frame.begin());
        return frame;
    };
    rte_ether_addr other{{2, 0, 0, 0, 0, 9}};
    const rte_ether_addr group{{1, 0, 0x5e, 0, 0, 1}};
    const rte_ether_addr all{{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
    for (const rte_ether_addr& address : {other, group, own, all}) arrive(to(address));
    EXPECT_THAT(received(2), ElementsAre(to(own), to(all)));
    EXPECT_EQ(xstat_of(kPort, "rx_filtered_packets"), 2U);

    ASSERT_EQ(rte_eth_dev_mac_addr_add(kPort, &other, 0), 0);
    ASSERT_EQ(rte_eth_allmulticast_enable(kPort), 0);
    for (const rte_ether_addr& address : {other, group}) arrive(to(address));
    EXPECT_THAT(received(2), ElementsAre(to(other), to(group)));
    take_log();
    ASSERT_EQ(rte_eth_dev_stop(kPort), 0);
    EXPECT_THAT(take_log(), ElementsAre(testing::HasSubstr("filtered out 2 frames")));
}

TEST_F(DpdkReceive, AQueueStopsAndStartsByItself) {
    start();
    arrive(udp_frame(1));
    await([] { return rte_eth_rx_queue_count(kPort, 0) == 1; });
    ASSERT_EQ(rte_eth_dev_rx_queue_stop(kPort, 0), 0);
    EXPECT_EQ(xstat_of(kPort, "dropped_port_stopped"), 1U);
    EXPECT_EQ(rte_mempool_in_use_count(pool), 0U);
    arrive(udp_frame(2));
    await([] { return xstat_of(kPort, "dropped_no_queue") == 1; });
    ASSERT_EQ(rte_eth_dev_rx_queue_start(kPort, 0), 0);
    arrive(udp_frame(3));
    EXPECT_THAT(received(1), ElementsAre(udp_frame(3)));
}

TEST_F(DpdkReceive, AReplayWaitsForAStoppedQueueAndEndsWithThePort) {
    const ScratchFolder folder;
    const std::string frame(64, 'x');
    folder.write("in", file_header() + records(Frames(2000, frame)));
    const ScopedVariable replay("SOFTDPU_PORTS", "pcap:" + (folder.path() / "in").string() + ":+quiet=0,none");
    start();
    await([] { return rte_eth_rx_burst(kPort, 0, nullptr, 0) == 0 && rte_eth_rx_queue_count(kPort, 0) == 256; });
    ASSERT_EQ(rte_eth_dev_rx_queue_stop(kPort, 0), 0);
    std::this_thread::sleep_for(50ms);
    ASSERT_EQ(rte_eth_dev_set_link_down(kPort), 0);
    ASSERT_EQ(rte_eth_dev_rx_queue_start(kPort, 0), 0);
    std::this_thread::sleep_for(50ms);
    ASSERT_EQ(rte_eth_dev_set_link_up(kPort), 0);
    await([] { return rte_eth_rx_queue_count(kPort, 0) == 256; });
    ASSERT_EQ(rte_eth_dev_stop(kPort), 0);
    EXPECT_EQ(xstat_of(kPort, "dropped_no_queue"), 0U);
    const uint64_t dropped = xstat_of(kPort, "dropped_port_stopped");
    EXPECT_GE(dropped, 512U);
    EXPECT_THAT(take_log(), testing::Contains(testing::HasSubstr(std::to_string(2000 - dropped) + " more were never")));
}

TEST_F(DpdkReceive, EalEndsWithPortsRunningAndTheirPoolFreed) {
    start();
    send(udp_frame(1));
    on_wire(1);
    rte_mempool_free(pool);
    eal_runs = false;
    EXPECT_EQ(rte_eal_cleanup(), 0);
}

}  // namespace
}  // namespace softdpu::test
