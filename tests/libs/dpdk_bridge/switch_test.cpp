// SPDX-License-Identifier: Apache-2.0
// What a DPDK program learns from a Flow switch.
#include <doca_flow_ct.h>
#include <softdpu/flow.h>

#include <optional>

#include "libs/dpdk_bridge/rig.hpp"

namespace softdpu::test {
namespace {

/// Port 0 is the physical function, and ports 1 and 2 represent its first virtual functions. All misses reach queue 0.
class DpdkSwitch : public Eal {
protected:
    void start(const char* mode, const std::function<void()>& before_ports = [] {}) {
        ok(doca_dpdk_port_probe(device, "representor=vf[0-1]"));
        const rte_eth_conf conf{};
        ASSERT_EQ(rte_eth_dev_configure(0, 1, 1, &conf), 0);
        ASSERT_EQ(rte_eth_rx_queue_setup(0, 0, 64, 0, nullptr, make_pool("pool", 255)), 0);
        ASSERT_EQ(rte_eth_tx_queue_setup(0, 0, 64, 0, nullptr), 0);
        ASSERT_EQ(rte_eth_dev_start(0), 0);
        doca_flow_cfg* cfg = nullptr;
        ok(doca_flow_cfg_create(&cfg));
        ok(doca_flow_cfg_set_mode_args(cfg, mode));
        ok(doca_flow_cfg_set_pipe_queues(cfg, 1));
        ok(doca_flow_init(cfg));
        ok(doca_flow_cfg_destroy(cfg));
        before_ports();
        for (uint16_t id = 0; id < 3; ++id) start_flow_port(id);
        ok(doca_flow_port_update_default_miss(ports[0], DOCA_FLOW_PORT_DEFAULT_MISS_RSS, false));
    }

    void start_flow_port(uint16_t id) {
        doca_flow_port_cfg* cfg = nullptr;
        doca_dev_rep* representor = nullptr;
        ok(doca_flow_port_cfg_create(&cfg));
        ok(doca_flow_port_cfg_set_port_id(cfg, id));
        if (id != 0) ok(doca_dpdk_open_dev_rep_by_port_id(id, device, &representor));
        ok(id == 0 ? doca_flow_port_cfg_set_dev(cfg, device) : doca_flow_port_cfg_set_dev_rep(cfg, representor));
        ok(doca_flow_port_start(cfg, &ports[id]));
        ok(doca_flow_port_cfg_destroy(cfg));
    }

    void TearDown() override {
        doca_flow_destroy();
        Eal::TearDown();
    }

    /// The `hash.fdir.hi` with which the frame reaches the program, if the mbuf has one.
    std::optional<uint32_t> tag_of(const Bytes& frame, uint16_t port) const {
        const softdpu_flow_packet packet{frame.data(), static_cast<uint32_t>(frame.size()), 0, 0, 0};
        ok(softdpu_flow_port_receive(ports[port], &packet, 1));
        std::optional<uint32_t> tag;
        const auto look = [&](rte_mbuf* mbuf, uint16_t /*queue*/) {
            if ((mbuf->ol_flags & RTE_MBUF_F_RX_FDIR_ID) != 0) tag = mbuf->hash.fdir.hi;
        };
        EXPECT_THAT(poll_queues(0, 1, look), testing::ElementsAre(frame));
        return tag;
    }

    std::array<doca_flow_port*, 3> ports{};
};

TEST_F(DpdkSwitch, PortsKnowTheirSwitch) {
    start("switch");
    ok(doca_dpdk_port_probe(open_device("03:00.1"), ""));
    std::array<rte_eth_dev_info, 4> info{};
    for (uint16_t id = 0; id < 4; ++id) ASSERT_EQ(rte_eth_dev_info_get(id, &info[id]), 0);
    EXPECT_EQ(info[1].switch_info.domain_id, info[0].switch_info.domain_id);
    EXPECT_EQ(info[2].switch_info.domain_id, info[0].switch_info.domain_id);
    EXPECT_NE(info[3].switch_info.domain_id, info[0].switch_info.domain_id);
    EXPECT_NE(info[1].switch_info.port_id, info[2].switch_info.port_id);
    EXPECT_EQ(tag_of(udp_frame(1), 2), std::nullopt);
}

TEST_F(DpdkSwitch, AnExpertsMissNamesItsPort) {
    start("switch,expert");
    for (uint16_t id = 0; id < 3; ++id) EXPECT_EQ(tag_of(udp_frame(1), id), id);
}

TEST_F(DpdkSwitch, AConnectionsMarkReachesTheMbuf) {
    start("switch", [] {
        doca_flow_ct_cfg* cfg = nullptr;
        const doca_flow_ct_meta mask{{}, UINT32_MAX};
        ok(doca_flow_ct_cfg_create(&cfg));
        ok(doca_flow_ct_cfg_set_queues(cfg, 1));
        ok(doca_flow_ct_cfg_set_user_actions(cfg, 1));
        ok(doca_flow_ct_cfg_set_connections(cfg, 8, 0, 0));
        ok(doca_flow_ct_cfg_set_direction(cfg, false, false, nullptr, &mask));
        ok(doca_flow_ct_init(cfg));
        ok(doca_flow_ct_cfg_destroy(cfg));
    });
    uint16_t queue = 0;
    doca_flow_fwd fwd{};
    fwd.type = DOCA_FLOW_FWD_RSS;
    fwd.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    fwd.rss = {DOCA_FLOW_RSS_IPV4, 0, &queue, 1, DOCA_FLOW_RSS_HASH_FUNCTION_TOEPLITZ};
    doca_flow_pipe_cfg* cfg = nullptr;
    doca_flow_pipe* pipe = nullptr;
    ok(doca_flow_pipe_cfg_create(&cfg, ports[0]));
    ok(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_CT));
    ok(doca_flow_pipe_cfg_set_is_root(cfg, true));
    ok(doca_flow_pipe_create(cfg, &fwd, nullptr, &pipe));
    ok(doca_flow_pipe_cfg_destroy(cfg));

    doca_flow_ct_match match{};
    match.ipv4 = {{htobe16(7), htobe16(9)}, htobe32(0x0A000001), htobe32(0x0A0000C8), 0, IPPROTO_UDP};
    doca_flow_ct_actions actions{};
    actions.resource_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    actions.data = {};
    actions.data.meta.mark = htobe32(0x123456);
    doca_flow_pipe_entry* entry = nullptr;
    ok(doca_flow_ct_entry_prepare(1, pipe, DOCA_FLOW_CT_ENTRY_FLAGS_ALLOC_ON_MISS, &match, 0, nullptr, 0, &entry,
                                  nullptr));
    ok(doca_flow_ct_add_entry(1, pipe, DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN, &match, nullptr, &actions, nullptr, 0, 0, 0,
                              nullptr, entry));
    ok(doca_flow_ct_entries_process(ports[0], 1, 0, 0, nullptr));
    EXPECT_EQ(DOCA_FLOW_CT_MARK_FROM_DPDK(tag_of(udp_frame(1), 1).value_or(0)), 0x123456U);
    EXPECT_EQ(tag_of(udp_frame(2), 1), std::nullopt);
}

}  // namespace
}  // namespace softdpu::test
