// SPDX-License-Identifier: Apache-2.0
#include <set>

#include "libs/dpdk_bridge/rig.hpp"

namespace softdpu::test {
namespace {

using DpdkTransmit = CabledPorts;

constexpr size_t kVxlanSize = 50;

Bytes with_bad_checksums(Bytes frame, size_t l3 = 14) {
    frame[l3 + 10] ^= 0x55;
    frame[l3 + 20 + (frame[l3 + 9] == IPPROTO_TCP ? 16 : 6)] ^= 0x55;
    return frame;
}

Bytes in_vxlan(const Bytes& inner, uint8_t ip_id = 0) {
    Bytes frame = udp_frame(9, kVxlanSize + inner.size());
    std::ranges::copy(Bytes{0x12, 0xb5}, &frame[36]);
    std::ranges::copy(Bytes{8, 0, 0, 0, 0, 0, 1, 0}, &frame[42]);
    std::ranges::copy(inner, &frame[kVxlanSize]);
    frame[19] = ip_id;
    seal(frame);
    return frame;
}

void mark_vxlan(rte_mbuf* mbuf) {
    mbuf->ol_flags |= RTE_MBUF_F_TX_TUNNEL_VXLAN | RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IP_CKSUM |
                      RTE_MBUF_F_TX_OUTER_UDP_CKSUM;
    mbuf->outer_l2_len = 14;
    mbuf->outer_l3_len = 20;
    mbuf->l2_len = 30;
}

/// Segment `index` of a frame from `ip4_frame`, for a segment size of 1000.
Bytes segment_of(const Bytes& whole, uint8_t index) {
    const size_t offset = size_t{1000} * index;
    const size_t size = std::min<size_t>(1000, whole.size() - 54 - offset);
    Bytes segment = ip4_frame(IPPROTO_TCP, 1, 54 + size);
    std::copy_n(&whole[54 + offset], size, &segment[54]);
    segment[19] = index;
    segment[40] = static_cast<uint8_t>(offset >> 8);
    segment[41] = static_cast<uint8_t>(offset);
    seal(segment);
    return segment;
}

TEST_F(DpdkTransmit, SendsABurstOfChainsInOrder) {
    conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
    start(1, 32);
    std::vector<Bytes> frames;
    std::vector<rte_mbuf*> mbufs;
    uint64_t bytes = 0;
    for (uint8_t host = 0; host < 70; ++host) {
        mbufs.push_back(make_mbuf(pool, frames.emplace_back(udp_frame(host, host % 3 == 0 ? 64 : 9216U - host))));
        bytes += frames.back().size();
    }
    ASSERT_EQ(rte_eth_tx_burst(kPort, 0, mbufs.data(), 70), 70);
    EXPECT_EQ(on_wire(70), frames);
    EXPECT_EQ(stats_of(kPort).opackets, 70U);
    EXPECT_EQ(stats_of(kPort).obytes, bytes);
    EXPECT_EQ(rte_eth_tx_done_cleanup(kPort, 0, 0), 70);
    EXPECT_EQ(rte_mempool_in_use_count(pool), 32U);
}

TEST_F(DpdkTransmit, SetsChecksumsWithoutWritingToTheMbuf) {
    conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM;
    start();
    for (const Bytes& frame : {udp_frame(1, 65), ip4_frame(IPPROTO_TCP, 1, 5001)}) {
        rte_mbuf* kept = nullptr;
        send(with_bad_checksums(frame), [&](rte_mbuf* mbuf) {
            mbuf->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM |
                             (frame[23] == IPPROTO_TCP ? RTE_MBUF_F_TX_TCP_CKSUM : RTE_MBUF_F_TX_UDP_CKSUM);
            rte_pktmbuf_refcnt_update(kept = mbuf, 1);
        });
        EXPECT_THAT(on_wire(1), testing::ElementsAre(frame));
        EXPECT_EQ(bytes_of(kept), with_bad_checksums(frame));
        rte_pktmbuf_free(kept);
    }
    send(with_bad_checksums(in_vxlan(with_bad_checksums(udp_frame(2)))), [](rte_mbuf* mbuf) {
        mbuf->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
        mark_vxlan(mbuf);
    });
    EXPECT_THAT(on_wire(1), testing::ElementsAre(in_vxlan(udp_frame(2))));
}

TEST_F(DpdkTransmit, SaysThatItIgnoresAnOffloadThatWasNotSetUp) {
    start();
    take_log();
    const Bytes frame = with_bad_checksums(udp_frame(1));
    send(frame, [](rte_mbuf* mbuf) { mbuf->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM; });
    EXPECT_THAT(on_wire(1), testing::ElementsAre(frame));
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("ignores the flags")));
}

TEST_F(DpdkTransmit, CutsTcpIntoSegmentsAlsoInATunnel) {
    conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO;
    start();
    const Bytes whole = ip4_frame(IPPROTO_TCP, 1, 54 + 60001);
    for (const bool is_tunnelled : {false, true}) {
        send(is_tunnelled ? in_vxlan(whole) : whole, [&](rte_mbuf* mbuf) {
            mbuf->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_TCP_SEG;
            mbuf->tso_segsz = 1000;
            if (is_tunnelled) mark_vxlan(mbuf);
        });
        const std::vector<Bytes> segments = on_wire(61);
        for (uint8_t index = 0; index < 61; ++index) {
            const Bytes expected = segment_of(whole, index);
            EXPECT_EQ(segments[index], is_tunnelled ? in_vxlan(expected, index) : expected) << +index;
        }
    }
    EXPECT_EQ(stats_of(kPort).opackets, 122U);
}

TEST_F(DpdkTransmit, CountsWhatItCannotSend) {
    conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_TCP_TSO;
    start();
    const auto with_segments_of = [](uint16_t size) {
        return [size](rte_mbuf* mbuf) {
            mbuf->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_TCP_SEG;
            mbuf->tso_segsz = size;
        };
    };
    send(Bytes(13));
    send(udp_frame(1, 9217));
    send(udp_frame(1), [](rte_mbuf* mbuf) { mbuf->pkt_len = 100; });
    send(ip4_frame(IPPROTO_TCP, 1, 3000), with_segments_of(0));
    send(ip4_frame(IPPROTO_TCP, 1, 20000), with_segments_of(10000));
    send(udp_frame(1, 3000), with_segments_of(1000));
    send(udp_frame(2));
    EXPECT_THAT(on_wire(1), testing::ElementsAre(udp_frame(2)));
    EXPECT_EQ(stats_of(kPort).oerrors, 6U);
    EXPECT_EQ(xstat_of(kPort, "dropped_bad_size"), 5U);
    EXPECT_EQ(xstat_of(kPort, "dropped_missing_header"), 1U);
}

TEST_F(DpdkTransmit, ThePoolSurvivesAFreeAfterSending) {
    start();
    take_log();
    for (int i = 0; i < 3; ++i) {
        rte_mbuf* sent = nullptr;
        send(udp_frame(1), [&](rte_mbuf* mbuf) { sent = mbuf; });
        rte_pktmbuf_free(sent);
    }
    on_wire(3);
    ASSERT_EQ(rte_eth_dev_stop(kPort), 0);
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("after rte_eth_tx_burst")));
    std::set<rte_mbuf*> all;
    while (rte_mbuf* mbuf = rte_pktmbuf_alloc(pool)) EXPECT_TRUE(all.insert(mbuf).second);
    EXPECT_EQ(all.size(), kMbufs);
    for (rte_mbuf* mbuf : all) rte_pktmbuf_free(mbuf);
}

TEST_F(DpdkTransmit, TheLinkGoesDownAndUp) {
    std::vector<bool> events;
    const auto is_up = +[] {
        rte_eth_link link{};
        return rte_eth_link_get(kPort, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
    };
    const auto note = [](uint16_t port, rte_eth_event_type /*event*/, void* cookie, void* /*result*/) {
        rte_eth_link link{};
        static_cast<std::vector<bool>*>(cookie)->push_back(rte_eth_link_get_nowait(port, &link) == 0 &&
                                                           link.link_status != 0);
        return 0;
    };
    ASSERT_EQ(rte_eth_dev_callback_register(kPort, RTE_ETH_EVENT_INTR_LSC, note, &events), 0);
    conf.intr_conf.lsc = 1;
    EXPECT_FALSE(is_up());
    start();
    EXPECT_TRUE(is_up());
    ASSERT_EQ(rte_eth_dev_set_link_down(kPort), 0);
    send(udp_frame(1));
    arrive(udp_frame(1));
    await([] { return xstat_of(kPort, "dropped_no_queue") == 1; });
    EXPECT_EQ(stats_of(kPort).oerrors, 1U);
    ASSERT_EQ(rte_eth_dev_set_link_up(kPort), 0);
    send(udp_frame(2));
    EXPECT_THAT(on_wire(1), testing::ElementsAre(udp_frame(2)));
    EXPECT_THAT(events, testing::ElementsAre(false, true));
}

}  // namespace
}  // namespace softdpu::test
