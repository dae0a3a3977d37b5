// SPDX-License-Identifier: Apache-2.0
// The self-test of doca_eth: a send queue cuts a TCP message, and a receive queue gets the segments back.
#include <doca_eth_rxq.h>
#include <doca_eth_rxq_cpu_data_path.h>
#include <doca_eth_txq.h>
#include <doca_eth_txq_cpu_data_path.h>

#include "tools/selftest/memory_port.hpp"

namespace softdpu::tool {
namespace {

/// Ethernet, IPv4 and TCP, with no length and no checksums.
constexpr std::string_view kLsoHeaders =
    "0200000000020200000000010800450000000001000040060000c0000201c0000202"
    "00070009000003e8000000015018200000000000";
constexpr std::string_view kLsoPayload = "segment offload";
constexpr uint16_t kLsoMss = 8;
/// As scapy builds them.
constexpr std::string_view kFirstSegment =
    "020000000002020000000001080045000030000100004006f6c3c0000201c0000202"
    "00070009000003e80000000150102000536e00007365676d656e7420";
constexpr std::string_view kLastSegment =
    "02000000000202000000000108004500002f000200004006f6c3c0000201c0000202"
    "00070009000003f000000001501820005e8c00006f66666c6f6164";

void forward_all_to_queue_0(Fixture& fixture, doca_flow_port* port) {
    uint16_t queue = 0;
    doca_flow_fwd rss{};
    rss.type = DOCA_FLOW_FWD_RSS;
    rss.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    rss.rss = {};
    rss.rss.queues_array = &queue;
    rss.rss.nr_queues = 1;
    rss.rss.outer_flags = DOCA_FLOW_RSS_IPV4;
    static const doca_flow_match kAnything{};
    doca_flow_pipe_cfg* cfg = create_pipe_cfg(fixture, port);
    check(doca_flow_pipe_cfg_set_is_root(cfg, true));
    check(doca_flow_pipe_cfg_set_match(cfg, &kAnything, nullptr));
    doca_flow_pipe* pipe = nullptr;
    check(doca_flow_pipe_create(cfg, &rss, nullptr, &pipe));
    doca_flow_pipe_entry* entry = nullptr;
    check(doca_flow_pipe_basic_add_entry(0, pipe, &kAnything, 0, nullptr, nullptr, nullptr,
                                         DOCA_FLOW_ENTRY_FLAGS_NO_WAIT, nullptr, &entry));
    check(doca_flow_entries_process(port, 0, 0, 1));
}

PortFrames send_lso(Fixture& fixture, doca_flow_port* port) {
    doca_eth_txq* txq = nullptr;
    check(doca_eth_txq_create(fixture.device, 1, &txq));
    fixture.defer(doca_eth_txq_destroy, txq);
    check(doca_eth_txq_set_mss(txq, kLsoMss));
    check(doca_eth_txq_task_lso_send_set_conf(txq, kIgnoreTask, kIgnoreTask, 1));
    fixture.start(doca_eth_txq_as_doca_ctx(txq));

    std::vector<uint8_t> headers = bytes_of_hex(kLsoHeaders);
    doca_gather_list list{headers.data(), headers.size(), nullptr};
    doca_buf* payload = fixture.buffer({kLsoPayload.begin(), kLsoPayload.end()}, kLsoPayload.size());
    doca_eth_txq_task_lso_send* task = nullptr;
    check(doca_eth_txq_task_lso_send_allocate_init(txq, payload, &list, {}, &task));
    return frames_on_wire(port, [&] { fixture.run(doca_eth_txq_task_lso_send_as_doca_task(task)); });
}

void keep_if_intact(doca_eth_rxq_event_managed_recv* event, doca_buf* packet, doca_data frames) {
    if (packet == nullptr) return;
    uint8_t intact = 0;
    std::ignore = doca_eth_rxq_event_managed_recv_get_l4_ok(event, &intact);
    static_cast<PortFrames*>(frames.ptr)->push_back(intact != 0 ? Fixture::data_of(packet) : std::vector<uint8_t>());
    std::ignore = doca_buf_dec_refcount(packet, nullptr);
}

PortFrames receive_managed(Fixture& fixture, doca_flow_port* port, const PortFrames& frames) {
    static uint8_t memory[256];
    doca_mmap* mmap = fixture.register_memory(memory, sizeof(memory), DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    PortFrames received;
    doca_eth_rxq* rxq = nullptr;
    check(doca_eth_rxq_create(fixture.device, 1, 64, &rxq));
    fixture.defer(doca_eth_rxq_destroy, rxq);
    check(doca_eth_rxq_set_type(rxq, DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL));
    check(doca_eth_rxq_set_pkt_buf(rxq, mmap, 0, sizeof(memory)));
    check(doca_eth_rxq_event_managed_recv_register(rxq, {.ptr = &received}, keep_if_intact, keep_if_intact));
    fixture.start(doca_eth_rxq_as_doca_ctx(rxq));
    check(doca_eth_rxq_apply_queue_id(rxq, 0));
    forward_all_to_queue_0(fixture, port);
    for (const std::vector<uint8_t>& frame : frames) {
        softdpu_flow_packet packet{};
        packet.data = frame.data();
        packet.length = static_cast<uint32_t>(frame.size());
        check(softdpu_flow_port_receive(port, &packet, 1));
    }
    fixture.progress_until([&] { return received.size() >= frames.size(); });
    return received;
}

}  // namespace

std::string selftest_eth(Fixture& fixture) {
    const doca_devinfo* info = doca_dev_as_devinfo(fixture.device);
    if (doca_eth_txq_cap_is_type_supported(info, DOCA_ETH_TXQ_TYPE_REGULAR, DOCA_ETH_TXQ_DATA_PATH_TYPE_CPU) !=
            DOCA_SUCCESS ||
        doca_eth_rxq_cap_is_type_supported(info, DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL, DOCA_ETH_RXQ_DATA_PATH_TYPE_CPU) !=
            DOCA_SUCCESS)
        skip("the profile lacks send or receive queues");
    doca_flow_port* port = start_memory_port(fixture);
    const PortFrames segments = {bytes_of_hex(kFirstSegment), bytes_of_hex(kLastSegment)};
    expect(send_lso(fixture, port) == segments, "the segments of a TCP message are wrong");
    expect(receive_managed(fixture, port, segments) == segments, "the packets that were received are wrong");
    return "a TCP message was cut into segments, which a receive queue verified";
}

}  // namespace softdpu::tool
