// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/rig.hpp"

namespace softdpu::test {
namespace {

class DpdkHairpin : public CabledPorts {
protected:
    static rte_eth_hairpin_conf to(uint16_t port, uint16_t queue, bool is_manual) {
        rte_eth_hairpin_conf hairpin{};
        hairpin.peer_count = 1;
        hairpin.manual_bind = hairpin.tx_explicit = is_manual ? 1 : 0;
        hairpin.peers[0] = {port, queue};
        return hairpin;
    }

    /// Makes queue 1 of the port a hairpin in both directions.
    static void pin(uint16_t port, const rte_eth_hairpin_conf& hairpin) {
        ASSERT_EQ(rte_eth_rx_hairpin_queue_setup(port, 1, 64, &hairpin), 0);
        ASSERT_EQ(rte_eth_tx_hairpin_queue_setup(port, 1, 64, &hairpin), 0);
    }

    static void redirect_to_hairpin() {
        rte_eth_rss_reta_entry64 groups[8]{};
        groups[0].mask = 1;
        groups[0].reta[0] = 1;
        ASSERT_EQ(rte_eth_dev_rss_reta_update(kPort, groups, 512), 0);
    }

    void SetUp() override {
        CabledPorts::SetUp();
        conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
    }
};

TEST_F(DpdkHairpin, TurnsFramesRoundOnOnePortButIsNoPartOfRss) {
    conf.rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_IP;
    set_up(2);
    pin(kPort, to(kPort, 1, false));
    ASSERT_EQ(rte_eth_dev_start(kPort), 0);
    for (uint8_t host = 0; host < 20; ++host) arrive(udp_frame(host));
    EXPECT_EQ(received(20).size(), 20U);

    redirect_to_hairpin();
    const Bytes not_ip(60, 0xff);
    arrive(not_ip);
    EXPECT_THAT(on_wire(1), testing::ElementsAre(not_ip));
}

TEST_F(DpdkHairpin, JoinsTwoPortsOnceBound) {
    constexpr uint16_t kThird = 2;
    ASSERT_EQ(rte_dev_probe("auxiliary:mlx5_core.sf.2"), 0);
    ASSERT_EQ(rte_eth_dev_configure(kThird, 2, 2, &conf), 0);
    set_up(2);
    const rte_eth_hairpin_conf automatic = to(kThird, 1, false);
    EXPECT_EQ(rte_eth_rx_hairpin_queue_setup(kPort, 1, 64, &automatic), -EINVAL);
    pin(kPort, to(kThird, 1, true));
    pin(kThird, to(kPort, 1, true));
    ASSERT_EQ(rte_eth_dev_start(kThird), 0);
    EXPECT_EQ(rte_eth_hairpin_bind(kThird, kPort), -EBUSY);
    ASSERT_EQ(rte_eth_dev_start(kPort), 0);
    redirect_to_hairpin();
    uint16_t peer = 0;
    EXPECT_EQ(rte_eth_hairpin_get_peer_ports(kPort, &peer, 1, 0), 1);
    EXPECT_EQ(peer, kThird);

    // The third port has no wire, so it counts what it is given.
    ASSERT_EQ(rte_eth_hairpin_bind(kThird, kPort), 0);
    arrive(udp_frame(1));
    await([] { return xstat_of(kThird, "dropped_no_wire") == 1; });
    ASSERT_EQ(rte_eth_hairpin_unbind(kThird, RTE_MAX_ETHPORTS), 0);
    arrive(udp_frame(1));
    await([] { return xstat_of(kPort, "dropped_no_queue") == 1; });
}

TEST_F(DpdkHairpin, BothEndsMustAgree) {
    set_up(2);
    pin(kPort, to(kPort, 0, false));
    take_log();
    EXPECT_EQ(rte_eth_dev_start(kPort), -EINVAL);
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("does not lead back")));
}

}  // namespace
}  // namespace softdpu::test
