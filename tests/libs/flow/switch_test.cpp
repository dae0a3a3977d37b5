// SPDX-License-Identifier: Apache-2.0
// Switch mode, and the hashes of a card that its programs see.
#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

constexpr auto kEgress = DOCA_FLOW_PIPE_DOMAIN_EGRESS;

doca_error_t start_port(uint16_t id, doca_dev* device, doca_dev_rep* representor, doca_flow_port** made = nullptr) {
    doca_flow_port_cfg* cfg = nullptr;
    doca_flow_port* port = nullptr;
    ok(doca_flow_port_cfg_create(&cfg));
    ok(doca_flow_port_cfg_set_port_id(cfg, id));
    ok(device != nullptr ? doca_flow_port_cfg_set_dev(cfg, device) : doca_flow_port_cfg_set_dev_rep(cfg, representor));
    const doca_error_t status = doca_flow_port_start(cfg, made != nullptr ? made : &port);
    ok(doca_flow_port_cfg_destroy(cfg));
    return status;
}

Match from_port(uint16_t id) {
    auto match = zeroed<Match>();
    match.parser_meta.port_id = id;
    return match;
}

TEST(FlowSwitch, OneRootSeesEveryPortAndForwardsPastTheEgressRoot) {
    Rig rig({.mode_words = "switch,hws"});
    rig.rule({.domain = kEgress, .fwd = forward(DOCA_FLOW_FWD_DROP)});
    Pipe* root = rig.pipe({.match = from_port(UINT16_MAX), .fwd = to_port(UINT16_MAX)});
    EXPECT_EQ(rig.fate(eth(), 0), "kernel 0");
    EXPECT_EQ(rig.fate(eth(), 1), "kernel 1");
    rig.add(root, {.match = from_port(0), .fwd = to_port(1)});
    rig.add(root, {.match = from_port(1), .fwd = to_port(0)});
    EXPECT_EQ(rig.fate(eth(), 0), "wire 1");
    EXPECT_EQ(rig.fate(eth(), 1), "wire 0");
    EXPECT_EQ(rig.unaccounted(), 0);
}

TEST(FlowSwitch, ARepresentorsFramesReachTheQueuesOfItsParent) {
    Rig rig({.mode_words = "switch"});
    rig.rule({});
    EXPECT_EQ(rig.fate(eth(), 1), "queues 0");
    EXPECT_EQ(doca_flow_port_switch_get(rig.ports[1]), rig.ports[0]);
    EXPECT_EQ(doca_flow_port_switch_get(nullptr), rig.ports[0]);
}

TEST(FlowSwitch, MetadataNamesThePortUnlessTheProgramIsAnExpert) {
    for (const bool is_expert : {false, true}) {
        Rig rig({.mode_words = is_expert ? "switch,expert" : "switch"});
        EXPECT_EQ(describe(rig.transmit(eth(), 0, 1)), is_expert ? "wire 0" : "wire 1");
        EXPECT_EQ(describe(rig.transmit(eth(), 0, 7)), "wire 0");
        rig.rule({.domain = kEgress, .fwd = to_port(1)});
        EXPECT_EQ(describe(rig.transmit(eth())), "wire 1");
    }
}

TEST(FlowSwitch, EachPhysicalFunctionIsASwitchOfItsOwn) {
    Rig rig({.mode_words = "switch"});
    doca_dev_rep* far = open_representor(rig.devices[1], "pf1sf3");
    refused(start_port(3, nullptr, far), DOCA_ERROR_BAD_STATE, {"pf1sf3", "03:00.1"});
    refused(start_port(3, nullptr, rig.representor), DOCA_ERROR_ALREADY_EXIST, {"pf0vf0"});
    doca_flow_port* second = nullptr;
    doca_flow_port* member = nullptr;
    ok(start_port(2, rig.devices[1], nullptr, &second));
    ok(start_port(3, nullptr, far, &member));
    EXPECT_EQ(doca_flow_port_switch_get(member), second);
    refused(rig.try_pipe({.fwd = to_port(3)}), DOCA_ERROR_INVALID_VALUE, {"port 3", "another"});
    refused(doca_dev_rep_close(far), DOCA_ERROR_IN_USE);
    ok(doca_flow_port_stop(member));
    ok(doca_dev_rep_close(far));
}

TEST(FlowSwitch, PortsMayStopInAnyOrder) {
    for (const int first : {0, 1}) {
        Rig rig({.mode_words = "switch"});
        rig.rule({.fwd = to_port(1)});
        ok(doca_flow_port_stop(rig.ports[first]));
        if (first == 0) {
            EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("without a switch: port 1 (pf0vf0)")));
        }
        EXPECT_EQ(rig.fate(eth(), 1 - first), first == 0 ? "kernel 1" : "none");
    }
}

TEST(FlowSwitch, ASwitchStartsAgainOnlyAfterItsRepresentorsHaveStopped) {
    Rig rig({.mode_words = "switch"});
    ok(doca_flow_port_stop(rig.ports[0]));
    take_log();
    refused(doca_flow_entries_process(rig.ports[1], 0, 0, 0), DOCA_ERROR_BAD_STATE, {"pf0vf0", "has stopped"});
    refused(start_port(0, rig.devices[0], nullptr), DOCA_ERROR_IN_USE, {"port 1 (pf0vf0)"});
    ok(doca_flow_port_stop(rig.ports[1]));
    ok(start_port(0, rig.devices[0], nullptr, rig.ports.data()));
    ok(start_port(1, nullptr, rig.representor, &rig.ports[1]));
    rig.rule({.fwd = forward(DOCA_FLOW_FWD_DROP)});
    rig.receive({eth()}, 1);
    EXPECT_EQ(rig.counters().dropped, 1U);
}

TEST(FlowSwitch, ARepresentorStandsForItsSwitch) {
    Rig rig({.mode_words = "switch", .mode = DOCA_FLOW_RESOURCE_MODE_PORT});
    doca_flow_port* member = rig.ports[1];
    ok(doca_flow_port_update_default_miss(member, DOCA_FLOW_PORT_DEFAULT_MISS_DROP, true));
    EXPECT_EQ(rig.fate(eth(), 0), "none");
    EXPECT_EQ(rig.fate(eth(), 1), "none");
    doca_flow_resource_query misses{};
    ok(doca_flow_port_query_default_miss(member, &misses));
    EXPECT_EQ(count_of(misses).first, 2U);

    uint32_t id = 0;
    ok(doca_flow_port_shared_resource_get(member, DOCA_FLOW_SHARED_RESOURCE_COUNTER, &id));
    ok(doca_flow_port_shared_resource_put(rig.ports[0], DOCA_FLOW_SHARED_RESOURCE_COUNTER, id));

    Entry* entry = nullptr;
    ok(rig.try_add(rig.pipe({.port = 1}), {}, &entry));
    ok(doca_flow_entries_process(member, 0, 0, 0));
    EXPECT_THAT(Rig::take_events(), testing::ElementsAre(Event{entry, DOCA_FLOW_ENTRY_OP_ADD}));

    doca_flow_port_pipes_flush(member);
    EXPECT_EQ(rig.fate(eth()), "queues 0");
}

TEST(FlowSwitch, VnfModeHasNoRepresentors) {
    Rig rig;
    doca_dev_rep* representor = open_representor(rig.devices[0], "pf0hpf");
    refused(start_port(2, nullptr, representor), DOCA_ERROR_INVALID_VALUE, {"pf0hpf", "switch"});
    EXPECT_EQ(doca_flow_port_switch_get(nullptr), nullptr);
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("no switch")));
    ok(doca_dev_rep_close(representor));
}

TEST(FlowSwitch, RepresentorsTellTheirFunctions) {
    const Rig rig;
    doca_dev_rep* virtual_function = open_representor(rig.devices[1], "pf1vf2");
    doca_dev_rep* sub_function = open_representor(rig.devices[0], "pf0sf3");
    const doca_devinfo_rep* vf = doca_dev_rep_as_devinfo(virtual_function);
    const doca_devinfo_rep* sf = doca_dev_rep_as_devinfo(sub_function);
    EXPECT_EQ(get(doca_devinfo_rep_get_pf_index, vf), 1U);
    EXPECT_EQ(get(doca_devinfo_rep_get_vf_index, vf), 2U);
    EXPECT_EQ(get(doca_devinfo_rep_get_host_index, vf), 1U);
    EXPECT_EQ(get(doca_devinfo_rep_get_sf_index, sf), 3U);
    EXPECT_EQ(get(doca_devinfo_rep_get_host_index, sf), 0U);
    uint32_t index = 0;
    EXPECT_EQ(doca_devinfo_rep_get_sf_index(vf, &index), DOCA_ERROR_NOT_SUPPORTED);
    ok(doca_dev_rep_close(virtual_function));
    ok(doca_dev_rep_close(sub_function));
}

TEST(FlowCardHash, EntropyIsWhatACardGives) {
    const Rig rig;
    auto flow = zeroed<doca_flow_entropy_format>();
    uint16_t entropy = 0;
    refused(doca_flow_port_calc_entropy(rig.ports[0], &flow, &entropy), DOCA_ERROR_INVALID_VALUE, {"l3_type"});
    flow.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    flow.ip4.src_ip = htonl(0x08080808);
    flow.ip4.dst_ip = htonl(0x07070707);
    flow.ip4.next_proto = IPPROTO_UDP;
    flow.is_transport = true;
    flow.transport = {htons(1234), htons(5678)};
    ok(doca_flow_port_calc_entropy(rig.ports[0], &flow, &entropy));
    EXPECT_EQ(ntohs(entropy), 0xdb9e);
}

TEST(FlowCardHash, AHashPipeUsesACrc) {
    Rig rig;
    Pipe* pipe = rig.pipe({.type = DOCA_FLOW_PIPE_HASH, .mask = match_destination(kPerEntry)});
    for (const uint32_t address : {1U, 0x0A000001U, 0xC0000201U}) {
        uint32_t crc = 0;
        for (int byte = 0; byte < 12; ++byte) {
            crc ^= byte < 4 ? address >> (24 - 8 * byte) & 0xFF : 0;
            for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xEDB88320;
        }
        const Match fields = match_destination(address);
        uint32_t hash = 0;
        ok(doca_flow_pipe_calc_hash(pipe, &fields, &hash));
        EXPECT_EQ(hash, __builtin_bswap32(crc));
    }
}

}  // namespace
}  // namespace softdpu::test::flow
