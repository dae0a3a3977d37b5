// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/ours.hpp"

#include <doca_dev.h>
#include <doca_dpdk.h>
#include <rte_ethdev.h>
#include <softdpu/flow.h>

#include "measure.hpp"

namespace softdpu::bench {
namespace {

void start_dpdk_ports() {
    std::string words[] = {"bench",     fmt::format("--lcores=0@{}", sched_getcpu()),
                           "-m128",     "-a03:00.0",
                           "-a03:00.1", "--log-level=lib.eal:warning"};
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    if (rte_eal_init(static_cast<int>(argv.size()), argv.data()) < 0) throw std::runtime_error("EAL does not start");
    rte_mempool* pool = rte_pktmbuf_pool_create("pool", 4095, 256, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
    const rte_eth_conf conf{};
    for (const uint16_t port : {uint16_t{0}, uint16_t{1}}) {
        if (rte_eth_dev_configure(port, 1, 1, &conf) != 0 ||
            rte_eth_rx_queue_setup(port, 0, 0, 0, nullptr, pool) != 0 ||
            rte_eth_tx_queue_setup(port, 0, 0, 0, nullptr) != 0 || rte_eth_dev_start(port) != 0)
            throw std::runtime_error("a DPDK port does not start");
    }
}

}  // namespace

DpdkForwarder::DpdkForwarder(uint32_t flows) : source_(flows) {
    start_dpdk_ports();
    doca_flow_cfg* cfg = nullptr;
    ok(doca_flow_cfg_create(&cfg));
    ok(doca_flow_cfg_set_mode_args(cfg, "vnf,hws"));
    ok(doca_flow_cfg_set_pipe_queues(cfg, 1));
    ok(doca_flow_cfg_set_nr_counters(cfg, flows));
    ok(doca_flow_init(cfg));
    ok(doca_flow_cfg_destroy(cfg));
    for (uint16_t id = 0; id < 2; ++id) {
        doca_flow_port_cfg* port = nullptr;
        ok(doca_dpdk_port_as_dev(id, &devices_[id]));
        ok(doca_flow_port_cfg_create(&port));
        ok(doca_flow_port_cfg_set_port_id(port, id));
        ok(doca_flow_port_cfg_set_dev(port, devices_[id]));
        ok(doca_flow_port_cfg_set_actions_mem_size(port, rte_align32pow2(flows) * 64));
        ok(doca_flow_port_start(port, &ports_[id]));
        ok(doca_flow_port_cfg_destroy(port));
    }
    const auto check = [](void* translated, const softdpu_flow_packet* packets, size_t count) {
        for (const softdpu_flow_packet& packet : std::span(packets, count))
            *static_cast<uint64_t*>(translated) += is_translated(static_cast<const uint8_t*>(packet.data)) ? 1 : 0;
        return count;
    };
    ok(softdpu_flow_port_set_sink(ports_[1], SOFTDPU_FLOW_EXIT_WIRE, check, &translated_));
    add_rules(flows);
}

DpdkForwarder::~DpdkForwarder() {
    doca_flow_destroy();
    rte_eal_cleanup();
    for (doca_dev* device : devices_) doca_dev_close(device);
}

void DpdkForwarder::add_rules(uint32_t flows) {
    doca_flow_match match{};
    match.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    match.outer.ip4.src_ip = match.outer.ip4.dst_ip = UINT32_MAX;
    match.outer.ip4.next_proto = UINT8_MAX;
    match.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TRANSPORT;
    match.outer.transport = {UINT16_MAX, UINT16_MAX};
    doca_flow_actions actions{};
    actions.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    actions.outer.ip4.dst_ip = UINT32_MAX;
    doca_flow_actions* templates[] = {&actions};
    doca_flow_monitor monitor{};
    monitor.counter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    uint16_t queue = 0;
    doca_flow_fwd fwd{};
    fwd.type = DOCA_FLOW_FWD_RSS;
    fwd.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    fwd.rss.queues_array = &queue;
    fwd.rss.nr_queues = 1;

    doca_flow_pipe_cfg* cfg = nullptr;
    doca_flow_pipe* pipe = nullptr;
    ok(doca_flow_pipe_cfg_create(&cfg, ports_[0]));
    ok(doca_flow_pipe_cfg_set_name(cfg, "translate"));
    ok(doca_flow_pipe_cfg_set_is_root(cfg, true));
    ok(doca_flow_pipe_cfg_set_nr_entries(cfg, flows));
    ok(doca_flow_pipe_cfg_set_match(cfg, &match, nullptr));
    ok(doca_flow_pipe_cfg_set_actions(cfg, templates, nullptr, nullptr, 1));
    ok(doca_flow_pipe_cfg_set_monitor(cfg, &monitor));
    ok(doca_flow_pipe_create(cfg, &fwd, nullptr, &pipe));
    ok(doca_flow_pipe_cfg_destroy(cfg));
    for (uint32_t number = 0; number < flows; ++number) {
        const UdpFlow flow(number);
        match.outer.ip4.src_ip = rte_cpu_to_be_32(flow.source);
        match.outer.ip4.dst_ip = rte_cpu_to_be_32(flow.destination);
        match.outer.ip4.next_proto = IPPROTO_UDP;
        match.outer.transport = {rte_cpu_to_be_16(flow.source_port), rte_cpu_to_be_16(flow.destination_port)};
        actions.outer.ip4.dst_ip = rte_cpu_to_be_32(UdpFlow::translated(flow.source));
        ok(doca_flow_pipe_basic_add_entry(0, pipe, &match, 0, &actions, nullptr, nullptr, DOCA_FLOW_ENTRY_FLAGS_NO_WAIT,
                                          nullptr, nullptr));
        ok(doca_flow_entries_process(ports_[0], 0, 0, 0));
    }
}

double DpdkForwarder::forward(uint64_t bursts) {
    alignas(64) uint8_t frames[kBurst][kFrameSize];
    softdpu_flow_packet packets[kBurst];
    for (size_t i = 0; i < kBurst; ++i) packets[i] = {frames[i], kFrameSize, 0, 0, 0};
    translated_ = 0;
    const double start = thread_seconds_now();
    for (uint64_t burst = 0; burst < bursts; ++burst) {
        for (uint8_t* frame : frames) source_.write_next(frame);
        ok(softdpu_flow_port_receive(ports_[0], packets, kBurst));
        rte_mbuf* mbufs[kBurst];
        rte_eth_tx_burst(1, 0, mbufs, rte_eth_rx_burst(0, 0, mbufs, kBurst));
    }
    if (translated_ != bursts * kBurst) throw std::runtime_error("softdpu lost a frame, or did not rewrite it");
    return thread_seconds_now() - start;
}

}  // namespace softdpu::bench
