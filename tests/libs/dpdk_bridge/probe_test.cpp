// SPDX-License-Identifier: Apache-2.0
#include <rte_dev.h>

#include "libs/dpdk_bridge/rig.hpp"

namespace softdpu::test {
namespace {

TEST(DpdkProbeTooEarly, NeedsEal) {
    doca_dev* device = open_device("03:00.0");
    refused(doca_dpdk_port_probe(device, ""), DOCA_ERROR_BAD_STATE, {"rte_eal_init"});
}

TEST_F(Eal, MapsPortsAndDevicesBothWays) {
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

TEST_F(Eal, RepresentorsFollowTheirDevice) {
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

TEST_F(Eal, DevargsSetTheMtu) {
    refused(doca_dpdk_port_probe(device, "mtu=9195"), DOCA_ERROR_INVALID_VALUE, {"mtu=9195", "9194"});
    ok(doca_dpdk_port_probe(device, "dv_flow_en=2,mtu=9000"));
    uint16_t mtu = 0;
    ASSERT_EQ(rte_eth_dev_get_mtu(0, &mtu), 0);
    EXPECT_EQ(mtu, 9000);
}

TEST_F(Eal, HotPlugsOnlyOurDevices) {
    EXPECT_EQ(rte_dev_probe("auxiliary:mlx5_core.sf.99"), -ENODEV);
    ASSERT_EQ(rte_dev_probe("0000:03:00.1,dv_flow_en=2"), 0);
    EXPECT_EQ(get(doca_dpdk_get_first_port_id, open_device("03:00.1")), 0);
    rte_eth_dev_info info{};
    ASSERT_EQ(rte_eth_dev_info_get(0, &info), 0);
    EXPECT_EQ(rte_dev_remove(info.device), 0);
    EXPECT_EQ(rte_eth_dev_count_avail(), 0);
}

TEST(EalAllowList, MakesPortsThatAreDevices) {
    start_eal({"-a", "03:00.0", "-aauxiliary:mlx5_core.sf.2", "--allow=0000:03:00.1,dv_flow_en=2"});
    ASSERT_EQ(rte_eth_dev_count_avail(), 3);
    const std::pair<const char*, const char*> names[] = {
        {"0000:03:00.0", "mlx5_0"}, {"mlx5_core.sf.2", "mlx5_2"}, {"0000:03:00.1", "mlx5_1"}};
    for (uint16_t id = 0; id < 3; ++id) {
        char name[RTE_ETH_NAME_MAX_LEN];
        doca_dev* device = nullptr;
        ASSERT_EQ(rte_eth_dev_get_name_by_port(id, name), 0);
        EXPECT_STREQ(name, names[id].first);
        ok(doca_dpdk_port_as_dev(id, &device));
        ok(doca_devinfo_get_ibdev_name(doca_dev_as_devinfo(device), name, sizeof(name)));
        EXPECT_STREQ(name, names[id].second);
        ok(doca_dev_close(device));
    }
    EXPECT_EQ(rte_eal_cleanup(), 0);
}

Words port_names() {
    Words names;
    char name[RTE_ETH_NAME_MAX_LEN];
    for (uint16_t id = 0; rte_eth_dev_is_valid_port(id) != 0 && rte_eth_dev_get_name_by_port(id, name) == 0; ++id)
        names.emplace_back(name);
    return names;
}

TEST(EalAllowList, RepresentorsComeFromEveryKindOfProbe) {
    start_eal({"-a", "pci/03:00.0,representor=[0-1],dv_flow_en=2", "-a", "03:00.0,representor=sf2", "-a", "aux/4"});
    EXPECT_EQ(rte_dev_probe("03:00.0,representor=pf1"), 0);
    doca_dev* first = open_device("03:00.0");
    doca_dev* second = open_device("03:00.1");
    ok(doca_dpdk_port_probe(first, "representor=vf[1,3]"));
    take_log();
    refused(doca_dpdk_port_probe(second, "representor=vf[3,4]"), DOCA_ERROR_NOT_FOUND, {"'vf4'", "pf1vf3"});
    EXPECT_EQ(rte_dev_probe("03:00.1,representor=sf9"), -ENODEV);
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("no representor 'sf9'")));
    ok(doca_dpdk_port_probe(second, "dv_flow_en=2,representor=pf1sf0"));
    const std::string of_first = "0000:03:00.0_representor_";
    EXPECT_THAT(port_names(),
                testing::ElementsAre("0000:03:00.0", of_first + "pf0vf0", of_first + "pf0vf1", of_first + "pf0sf2",
                                     "mlx5_core.sf.4", of_first + "p1", of_first + "pf0vf3", "0000:03:00.1",
                                     "0000:03:00.1_representor_pf1sf0"));
    doca_dev_rep* opened = nullptr;
    ok(doca_dpdk_open_dev_rep_by_port_id(3, first, &opened));
    ok(doca_dev_rep_close(opened));
    EXPECT_EQ(rte_eal_cleanup(), 0);
}

TEST(EalAllowList, RepresentorsAreSkippedAndOrderedAsByMlx5) {
    start_eal({"-a", "03:00.0,representor=[2-65535]"});
    ok(doca_dpdk_port_probe(open_device("03:00.0"), "representor=vf[1,0]"));
    const std::string prefix = "0000:03:00.0_representor_pf0";
    EXPECT_THAT(port_names(), testing::ElementsAre("0000:03:00.0", prefix + "hpf", prefix + "vf2", prefix + "vf3",
                                                   prefix + "vf0", prefix + "vf1"));
    EXPECT_EQ(rte_eal_cleanup(), 0);
}

TEST(EalAllowList, ARepresentorsPortReachesItsFunction) {
    start_eal({"-a", "aux/2", "-a", "03:00.0,representor=sf0"});
    rte_mempool* pool = make_pool("pool", 1023);
    for (const uint16_t id : {uint16_t{0}, uint16_t{2}}) {
        const rte_eth_conf conf{};
        ASSERT_EQ(rte_eth_dev_configure(id, 1, 1, &conf), 0);
        ASSERT_EQ(rte_eth_rx_queue_setup(id, 0, 64, 0, nullptr, pool), 0);
        ASSERT_EQ(rte_eth_tx_queue_setup(id, 0, 64, 0, nullptr), 0);
        ASSERT_EQ(rte_eth_promiscuous_enable(id), 0);
        ASSERT_EQ(rte_eth_dev_start(id), 0);
    }
    for (const uint16_t id : {uint16_t{0}, uint16_t{2}}) {
        rte_mbuf* mbuf = make_mbuf(pool, udp_frame(static_cast<uint8_t>(id)));
        ASSERT_EQ(rte_eth_tx_burst(id, 0, &mbuf, 1), 1);
        std::vector<Bytes> arrived;
        await([&] { return !(arrived = poll_queues(2 - id, 1)).empty(); });
        EXPECT_THAT(arrived, testing::ElementsAre(udp_frame(static_cast<uint8_t>(id))));
    }
    EXPECT_EQ(rte_eal_cleanup(), 0);
}

TEST(EalAllowList, AProbeFindsThePortThatEalMade) {
    start_eal({"-a", "03:00.1"});
    doca_dev* device = open_device("03:00.1");
    ok(doca_dpdk_port_probe(device, ""));
    EXPECT_EQ(rte_eth_dev_count_avail(), 1);
    refused(doca_dpdk_port_probe(device, ""), DOCA_ERROR_ALREADY_EXIST, {"port 0"});
    EXPECT_EQ(rte_eal_cleanup(), 0);
}

}  // namespace
}  // namespace softdpu::test
