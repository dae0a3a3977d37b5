// SPDX-License-Identifier: Apache-2.0
// doca_eth's queues on one thread, against the same Flow port without them. Frames stay in memory.
#include <arpa/inet.h>
#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_eth_rxq.h>
#include <doca_eth_rxq_cpu_data_path.h>
#include <doca_eth_txq.h>
#include <doca_eth_txq_cpu_data_path.h>
#include <doca_mmap.h>
#include <softdpu/flow.h>

#include <CLI/CLI.hpp>
#include <cstring>

#include "measure.hpp"

namespace softdpu::bench {
namespace {

constexpr uint32_t kBurst = 32;
constexpr uint32_t kSlots = 256;
constexpr uint32_t kSlotSize = 1600;

/// The packets that have reached the wire or the program.
size_t packets_done = 0;

/// A device with a port that forwards all to queue 0. The process's end cleans up.
struct Station {
    Station() {
        doca_devinfo** list = nullptr;
        uint32_t count = 0;
        ok(doca_devinfo_create_list(&list, &count));
        ok(doca_dev_open(list[0], &device));
        ok(doca_pe_create(&engine));
        ok(doca_buf_inventory_create(size_t{4} * kSlots, &inventory));
        ok(doca_buf_inventory_start(inventory));
        start_port();
        add_rule();
        const auto count_frames = [](void*, const softdpu_flow_packet*, size_t frames) {
            return packets_done += frames, frames;
        };
        ok(softdpu_flow_port_set_sink(port, SOFTDPU_FLOW_EXIT_WIRE, count_frames, nullptr));
    }

    void start_port() {
        ::unsetenv("SOFTDPU_PORTS");
        doca_flow_cfg* flow = nullptr;
        ok(doca_flow_cfg_create(&flow));
        ok(doca_flow_cfg_set_mode_args(flow, "vnf"));
        ok(doca_flow_cfg_set_pipe_queues(flow, 1));
        ok(doca_flow_init(flow));
        doca_flow_port_cfg* cfg = nullptr;
        ok(doca_flow_port_cfg_create(&cfg));
        ok(doca_flow_port_cfg_set_port_id(cfg, 0));
        ok(doca_flow_port_cfg_set_dev(cfg, device));
        ok(doca_flow_port_start(cfg, &port));
    }

    void add_rule() const {
        static const doca_flow_match kAnything{};
        uint16_t queue = 0;
        doca_flow_fwd rss{};
        rss.type = DOCA_FLOW_FWD_RSS;
        rss.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
        rss.rss = {};
        rss.rss.queues_array = &queue;
        rss.rss.nr_queues = 1;
        rss.rss.outer_flags = DOCA_FLOW_RSS_IPV4 | DOCA_FLOW_RSS_UDP;
        doca_flow_pipe_cfg* cfg = nullptr;
        ok(doca_flow_pipe_cfg_create(&cfg, port));
        ok(doca_flow_pipe_cfg_set_name(cfg, "queues"));
        ok(doca_flow_pipe_cfg_set_is_root(cfg, true));
        ok(doca_flow_pipe_cfg_set_match(cfg, &kAnything, nullptr));
        doca_flow_pipe* pipe = nullptr;
        ok(doca_flow_pipe_create(cfg, &rss, nullptr, &pipe));
        doca_flow_pipe_entry* entry = nullptr;
        ok(doca_flow_pipe_basic_add_entry(0, pipe, &kAnything, 0, nullptr, nullptr, nullptr,
                                          DOCA_FLOW_ENTRY_FLAGS_NO_WAIT, nullptr, &entry));
        ok(doca_flow_entries_process(port, 0, 0, 1));
    }

    doca_mmap* map(std::vector<uint8_t>& memory) const {
        doca_mmap* mmap = nullptr;
        ok(doca_mmap_create(&mmap));
        ok(doca_mmap_set_memrange(mmap, memory.data(), memory.size()));
        ok(doca_mmap_add_dev(mmap, device));
        ok(doca_mmap_start(mmap));
        return mmap;
    }

    void start(doca_ctx* context) const {
        ok(doca_pe_connect_ctx(engine, context));
        ok(doca_ctx_start(context));
    }

    void drain() const {
        while (doca_pe_progress(engine) != 0) {
        }
    }

    doca_dev* device = nullptr;
    doca_pe* engine = nullptr;
    doca_buf_inventory* inventory = nullptr;
    doca_flow_port* port = nullptr;
};

/// A burst of equal UDP frames. Their checksums are wrong, which costs as much as right ones.
struct Burst {
    Burst(const Station& station, uint32_t size) : memory(size_t{kBurst} * kSlotSize), mmap(station.map(memory)) {
        const uint16_t ip_length = htons(static_cast<uint16_t>(size - 14));
        const uint16_t udp_length = htons(static_cast<uint16_t>(size - 34));
        const std::array<uint16_t, 21> headers{
            2, 0, 0, 2, 0,          1, htons(0x0800), htons(0x4500), ip_length, 0, 0, htons(0x4011), 1, 1, 2,
            3, 4, 7, 9, udp_length, 1};
        for (size_t i = 0; i < kBurst; ++i) {
            uint8_t* frame = &memory[i * kSlotSize];
            std::memcpy(frame, headers.data(), sizeof(headers));
            packets[i].data = frame;
            packets[i].length = size;
            ok(doca_buf_inventory_buf_get_by_data(station.inventory, mmap, frame, size, &bufs[i]));
        }
    }

    std::vector<uint8_t> memory;
    doca_mmap* mmap;
    std::array<softdpu_flow_packet, kBurst> packets{};
    std::array<doca_buf*, kBurst> bufs{};
};

/// Times a way to move one burst against its ceiling, and fails if either loses a packet.
void compare(std::string_view name, uint32_t size, int rounds, const Contender& ours, const Contender& ceiling) {
    const auto checked = [](const Contender& contender) {
        return [&contender](size_t bursts) {
            packets_done = 0;
            contender(bursts);
            if (packets_done != bursts * kBurst) throw std::runtime_error("packets were lost");
        };
    };
    const std::vector<double> seconds = race({checked(ours), checked(ceiling)}, rounds, 0.005, thread_seconds_now);
    fmt::print("{:<34} {:>5} {:>7.1f} {:>8.1f} {:>6.2f}\n", name, size, kBurst / seconds[0] / 1e6,
               kBurst / seconds[1] / 1e6, seconds[1] / seconds[0]);
}

void time_sends(const Station& station, const Burst& burst, int rounds) {
    const auto free_task = [](doca_eth_txq_task_send* task, doca_data, doca_data) {
        doca_task_free(doca_eth_txq_task_send_as_doca_task(task));
    };
    const auto free_batch = [](doca_task_batch* batch, uint16_t, doca_data, doca_data, doca_data*, doca_buf**,
                               doca_error_t*) { doca_task_batch_free(batch); };
    doca_eth_txq* txq = nullptr;
    ok(doca_eth_txq_create(station.device, kBurst, &txq));
    ok(doca_eth_txq_task_send_set_conf(txq, free_task, free_task, kBurst));
    ok(doca_eth_txq_task_batch_send_set_conf(txq, DOCA_TASK_BATCH_MAX_TASKS_NUMBER_32, 1, free_batch, free_batch));
    station.start(doca_eth_txq_as_doca_ctx(txq));

    const auto send_tasks = [&](uint32_t flags) {
        for (uint32_t i = 0; i < kBurst; ++i) {
            doca_eth_txq_task_send* task = nullptr;
            ok(doca_eth_txq_task_send_allocate_init(txq, burst.bufs[i], {}, &task));
            ok(doca_task_submit_ex(doca_eth_txq_task_send_as_doca_task(task),
                                   i + 1 < kBurst ? flags : uint32_t{DOCA_TASK_SUBMIT_FLAG_FLUSH}));
        }
    };
    const auto send_batch = [&](uint16_t checksums) {
        doca_buf** bufs = nullptr;
        doca_data* data = nullptr;
        doca_task_batch* batch = nullptr;
        uint16_t* flags = nullptr;
        ok(doca_eth_txq_task_batch_send_allocate(txq, kBurst, {}, &bufs, &data, &batch));
        ok(doca_eth_txq_task_batch_send_get_ol_flags_array(batch, &flags));
        std::ranges::copy(burst.bufs, bufs);
        std::fill_n(flags, kBurst, checksums);
        ok(doca_task_batch_submit(batch));
    };
    const auto show = [&](std::string_view name, const std::function<void()>& send) {
        const Contender ours = [&](size_t bursts) {
            for (; bursts > 0; --bursts) send(), station.drain();
        };
        compare(name, burst.packets[0].length, rounds, ours, [&](size_t bursts) {
            for (; bursts > 0; --bursts) ok(softdpu_flow_port_transmit(station.port, burst.packets.data(), kBurst));
        });
    };
    show("send, each task flushed", [&] { send_tasks(DOCA_TASK_SUBMIT_FLAG_FLUSH); });
    show("send, 32 tasks to a flush", [&] { send_tasks(DOCA_TASK_SUBMIT_FLAG_NONE); });
    show("send, batches of 32", [&] { send_batch(0); });
    show("send, batches with checksums",
         [&] { send_batch(DOCA_ETH_TXQ_OL_FLAGS_L3_CSUM | DOCA_ETH_TXQ_OL_FLAGS_L4_CSUM); });
    ok(doca_ctx_stop(doca_eth_txq_as_doca_ctx(txq)));
    ok(doca_eth_txq_destroy(txq));
}

void on_received_task(doca_eth_rxq_task_recv* task, doca_data buf, doca_data) {
    ++packets_done;
    ok(doca_buf_reset_data_len(static_cast<doca_buf*>(buf.ptr)));
    ok(doca_task_submit(doca_eth_rxq_task_recv_as_doca_task(task)));
}

void on_cancelled_task(doca_eth_rxq_task_recv* task, doca_data buf, doca_data) {
    ok(doca_buf_dec_refcount(static_cast<doca_buf*>(buf.ptr), nullptr));
    doca_task_free(doca_eth_rxq_task_recv_as_doca_task(task));
}

void on_event(doca_eth_rxq_event_managed_recv*, doca_buf* packet, doca_data) {
    ++packets_done;
    ok(doca_buf_dec_refcount(packet, nullptr));
}

void on_events(doca_eth_rxq_event_batch_managed_recv*, uint16_t count, doca_data, doca_error_t, doca_buf** packets) {
    packets_done += count;
    doca_eth_rxq_event_batch_managed_recv_pkt_array_free(packets);
}

/// The least that any receive queue does: a copy of each frame into the next slot of its memory.
size_t copy_to_slots(void* memory, const softdpu_flow_packet* packets, size_t count) {
    for (const softdpu_flow_packet& packet : std::span(packets, count))
        std::memcpy(static_cast<uint8_t*>(memory) + packets_done++ % kSlots * kSlotSize, packet.data, packet.length);
    return count;
}

void time_receives(const Station& station, const Burst& burst, int rounds) {
    std::vector<uint8_t> memory(size_t{kSlots} * kSlotSize);
    doca_mmap* mmap = station.map(memory);
    doca_eth_rxq* rxq = nullptr;
    ok(doca_eth_rxq_create(station.device, kSlots, kSlotSize, &rxq));
    doca_ctx* context = doca_eth_rxq_as_doca_ctx(rxq);
    const Contender ours = [&](size_t bursts) {
        for (; bursts > 0; --bursts) {
            ok(softdpu_flow_port_receive(station.port, burst.packets.data(), kBurst));
            station.drain();
        }
    };
    const auto show = [&](std::string_view name) {
        ok(doca_eth_rxq_apply_queue_id(rxq, 0));
        compare(name, burst.packets[0].length, rounds, ours, [&](size_t bursts) {
            ok(softdpu_flow_port_set_sink(station.port, SOFTDPU_FLOW_EXIT_QUEUES, copy_to_slots, memory.data()));
            for (; bursts > 0; --bursts) ok(softdpu_flow_port_receive(station.port, burst.packets.data(), kBurst));
            ok(softdpu_flow_port_set_sink(station.port, SOFTDPU_FLOW_EXIT_QUEUES, nullptr, nullptr));
        });
        if (doca_ctx_stop(context) != DOCA_SUCCESS) station.drain();
    };

    ok(doca_eth_rxq_task_recv_set_conf(rxq, on_received_task, on_cancelled_task, kSlots));
    station.start(context);
    for (size_t slot = 0; slot < kSlots; ++slot) {
        doca_buf* buf = nullptr;
        doca_eth_rxq_task_recv* task = nullptr;
        ok(doca_buf_inventory_buf_get_by_addr(station.inventory, mmap, &memory[slot * kSlotSize], kSlotSize, &buf));
        ok(doca_eth_rxq_task_recv_allocate_init(rxq, buf, {.ptr = buf}, &task));
        ok(doca_task_submit(doca_eth_rxq_task_recv_as_doca_task(task)));
    }
    show("receive, regular");

    ok(doca_eth_rxq_set_type(rxq, DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL));
    ok(doca_eth_rxq_set_pkt_buf(rxq, mmap, 0, kSlots * kSlotSize));
    ok(doca_eth_rxq_event_managed_recv_register(rxq, {}, on_event, on_event));
    ok(doca_ctx_start(context));
    show("receive, managed");

    ok(doca_eth_rxq_event_batch_managed_recv_register(rxq, DOCA_EVENT_BATCH_EVENTS_NUMBER_32,
                                                      DOCA_EVENT_BATCH_EVENTS_NUMBER_1, {}, on_events, on_events));
    ok(doca_ctx_start(context));
    show("receive, managed in batches of 32");
    ok(doca_eth_rxq_destroy(rxq));
    ok(doca_mmap_destroy(mmap));
}

int run(int argc, char** argv) {
    int rounds = 21;
    CLI::App app("Compare doca_eth's queues with their Flow port alone, which for receives also copies each frame");
    app.add_option("--rounds", rounds, "Rounds for each figure, of which the median counts")
        ->check(CLI::Range(1, 10000));
    CLI11_PARSE(app, argc, argv);

    const Station station;
    const Burst bursts[] = {{station, 64}, {station, 1500}};
    fmt::print("{}\n{:<34} {:>5} {:>7} {:>8} {:>6}\n", cpu_name(), "", "bytes", "Mpps", "ceiling", "ratio");
    for (const Burst& burst : bursts) time_sends(station, burst, rounds);
    for (const Burst& burst : bursts) time_receives(station, burst, rounds);
    return 0;
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) try { return softdpu::bench::run(argc, argv); } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
