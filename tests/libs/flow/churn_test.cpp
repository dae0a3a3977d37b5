// SPDX-License-Identifier: Apache-2.0
// Rules, pipes and sinks change while other threads send packets.
#include <atomic>
#include <future>
#include <thread>

#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

// Two threads that repeat a step, which says whether all was well, for as long as this lives.
class Traffic {
public:
    explicit Traffic(const std::function<bool()>& step) {
        for (std::future<bool>& thread : threads_) {
            thread = std::async(std::launch::async, [this, step] {
                bool well = true;
                for (; !stop_; steps_.fetch_add(1, std::memory_order_relaxed)) well = step() && well;
                return well;
            });
        }
    }
    Traffic(const Traffic&) = delete;
    Traffic& operator=(const Traffic&) = delete;
    ~Traffic() {
        stop_ = true;
        for (std::future<bool>& thread : threads_) EXPECT_TRUE(thread.get());
    }

    // Until both sides have done enough to have met, or the time is up.
    void meanwhile(uint32_t rounds, const std::function<void(uint32_t)>& change) const {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
        for (uint32_t round = 0; round < rounds || steps_.load(std::memory_order_relaxed) < 200; ++round) {
            change(round);
            if (std::chrono::steady_clock::now() > deadline) break;
        }
    }

private:
    std::atomic<bool> stop_ = false;
    std::atomic<uint64_t> steps_ = 0;
    std::array<std::future<bool>, 2> threads_;
};

class FlowChurn : public testing::TestWithParam<doca_flow_pipe_type> {};

TEST_P(FlowChurn, AStableEntryHitsAndCountsWhileTwoQueuesChangeItsNeighbours) {
    Rig rig;
    const Match field = match_destination(kPerEntry);
    PipeSpec spec{.type = GetParam(), .size = 1024, .match = field};
    if (GetParam() != DOCA_FLOW_PIPE_CONTROL) {
        spec.actions = {mark(kPerEntry)};
        spec.monitor = counting();
    }
    if (GetParam() == DOCA_FLOW_PIPE_HASH) {
        spec.mask = field;
        spec.more = [](doca_flow_pipe_cfg* cfg) {
            return doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY);
        };
    }
    Pipe* pipe = rig.second_pipe(spec);
    const auto add = [&](uint32_t address, uint16_t queue) {
        return rig.add(pipe, {.match = match_destination(address),
                              .mask = field,
                              .index = address,
                              .priority = address % 7,
                              .actions = mark(address),
                              .monitor = counting(),
                              .fwd = to_program(),
                              .queue = queue});
    };
    Entry* stable = add(1, 0);
    std::vector<Bytes> frames = {packet_to(1)};
    for (uint32_t address = 2; address < 500; address += 17) frames.push_back(packet_to(address));
    {
        const Traffic traffic([&] {
            const std::vector<Departure> departures = rig.receive(frames);
            return departures.size() == frames.size() && std::ranges::all_of(departures, [&](const Departure& each) {
                       const uint32_t address = each.frame[32] << 8 | each.frame[33];
                       return each.exit == SOFTDPU_FLOW_EXIT_QUEUES ? each.meta == address : address != 1;
                   });
        });
        const auto churn = [&](uint16_t queue) {
            traffic.meanwhile(6, [&](uint32_t) {
                std::vector<Entry*> entries;
                for (uint32_t address = 2 + queue; address < 500; address += 2) entries.push_back(add(address, queue));
                for (Entry* entry : entries) {
                    ok(doca_flow_pipe_remove_entry(queue, kNow, entry));
                    rig.process(queue);
                }
            });
        };
        auto other = std::async(std::launch::async, churn, 1);
        churn(0);
        other.get();
    }
    EXPECT_EQ(count_of(stable).first * frames.size(), rig.counters().received);
    EXPECT_EQ(rig.unaccounted(), 0);
}

INSTANTIATE_TEST_SUITE_P(Type, FlowChurn,
                         testing::Values(DOCA_FLOW_PIPE_BASIC, DOCA_FLOW_PIPE_CONTROL, DOCA_FLOW_PIPE_LPM,
                                         DOCA_FLOW_PIPE_ACL, DOCA_FLOW_PIPE_HASH));

TEST(FlowUnderTraffic, APacketSeesAnUpdateWhollyOrNotAtAll) {
    Rig rig;
    const auto version = [](uint32_t number) {
        Actions actions = mark(number);
        actions.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
        actions.outer.ip4.dst_ip = htonl(number);
        return actions;
    };
    uint16_t queues[] = {0, 1};
    const doca_flow_fwd forwards[] = {to_queues({queues, 1}), to_queues({queues + 1, 1})};
    Pipe* pipe = rig.pipe({.actions = {version(kPerEntry)}, .fwd = forward(DOCA_FLOW_FWD_CHANGEABLE)});
    Entry* entry = rig.add(pipe, {.actions = version(0), .fwd = forwards[0]});
    const Traffic traffic([&] {
        const Departure departure = rig.through(eth());
        return departure.frame == packet_to(departure.meta) && departure.queue == departure.meta % 2;
    });
    traffic.meanwhile(20000, [&](uint32_t round) {
        const Actions actions = version(round);
        ok(doca_flow_pipe_basic_update_entry(0, pipe, 0, &actions, nullptr, &forwards[round % 2], kNow, entry));
        rig.process();
    });
}

TEST(FlowUnderTraffic, PipesComeAndGo) {
    Rig rig;
    const std::vector<Bytes> frames(8, eth());
    std::optional<Traffic> traffic(std::in_place, [&] {
        const std::vector<Departure> departures = rig.receive(frames);
        return std::ranges::all_of(departures, [&](const Departure& each) { return each.frame == frames[0]; });
    });
    traffic->meanwhile(40, [&](uint32_t round) {
        Pipe* far =
            rig.rule({.domain = DOCA_FLOW_PIPE_DOMAIN_EGRESS, .port = 1, .monitor = counting(), .fwd = to_port(1)});
        Pipe* second = rig.rule({.root = false, .monitor = counting(), .fwd = to_pipe(far)});
        Pipe* root = rig.rule({.match = match_destination(1)});
        for (const doca_flow_fwd& miss : {to_pipe(second), to_program(), to_pipe(second)}) {
            ok(doca_flow_pipe_update_miss(root, &miss));
        }
        EXPECT_EQ(rig.fate(eth()), "wire 1");
        if (round % 2 == 0) {
            for (Pipe* pipe : {root, second, far}) doca_flow_pipe_destroy(pipe);
        } else {
            for (const int port : {1, 0}) doca_flow_port_pipes_flush(rig.ports[port]);
        }
    });
    traffic.reset();
    EXPECT_EQ(rig.unaccounted(), 0);
}

TEST(FlowQueues, FillOnePipeSideBySideToExactlyItsSize) {
    constexpr uint32_t kSize = 6000;
    Rig rig({.counters = kSize});
    Pipe* pipe = rig.pipe(
        {.size = kSize, .match = match_destination(kPerEntry), .actions = {mark(kPerEntry)}, .monitor = counting()});
    const auto fill = [&](uint16_t queue) {
        std::vector<uint32_t> added;
        for (uint32_t address = 1 + queue;; address += 3) {
            const EntrySpec spec{
                .match = match_destination(address), .actions = mark(address), .queue = queue, .flags = kBatched};
            const doca_error_t status = rig.try_add(pipe, spec);
            if (status != DOCA_SUCCESS || address % 20 == 0) rig.process(queue);
            if (status != DOCA_SUCCESS) return added;
            added.push_back(address);
        }
    };
    const Bytes probe = packet_to(1);
    const Traffic traffic([&] { return rig.receive({probe}).size() == 1; });
    std::future<std::vector<uint32_t>> queues[] = {std::async(std::launch::async, fill, 0),
                                                   std::async(std::launch::async, fill, 1),
                                                   std::async(std::launch::async, fill, 2)};
    size_t total = 0;
    for (auto& queue : queues) {
        for (const uint32_t address : queue.get()) total += rig.mark_of(packet_to(address)) == address ? 1 : 0;
    }
    EXPECT_EQ(total, kSize);
    EXPECT_EQ(take_log().size(), 3U);
}

TEST(FlowQueues, TakeOverEachOthersEntries) {
    Rig rig;
    doca_flow_monitor monitor = counting();
    monitor.aging_sec = 3600;
    Pipe* pipe = rig.pipe(
        {.size = 1024, .match = match_destination(kPerEntry), .actions = {mark(kPerEntry)}, .monitor = monitor});
    for (int round = 0; round < 4; ++round) {
        std::vector<Entry*> entries[2];
        for (uint16_t i = 0; i < 1000; ++i)
            entries[i % 2].push_back(rig.add(
                pipe, {.match = match_destination(i), .actions = mark(1), .queue = static_cast<uint16_t>(i % 2)}));
        const auto take_over = [&](uint16_t queue) {
            const Actions actions = mark(2);
            for (Entry* entry : entries[1 - queue]) {
                ok(doca_flow_pipe_basic_update_entry(queue, pipe, 0, &actions, nullptr, nullptr, kNow, entry));
                EXPECT_EQ(count_of(entry).first, 0U);
                ok(doca_flow_pipe_remove_entry(queue, kNow, entry));
                EXPECT_EQ(rig.process(queue).size(), 2U);
                EXPECT_EQ(doca_flow_aging_handle(rig.ports[0], queue, 0, 0), -1);
            }
        };
        auto other = std::async(std::launch::async, take_over, 1);
        take_over(0);
        other.get();
    }
    EXPECT_EQ(rig.fate(packet_to(1)), "kernel 0");
}

TEST(FlowUnderTraffic, SharedResourcesTakeNewConfigurations) {
    Rig rig;
    const auto configure = [&](uint32_t round) {
        uint16_t queues[2];
        std::ranges::fill(queues, 1 + round % 2);
        auto cfg = zeroed<doca_flow_shared_resource_cfg>();
        cfg.rss_cfg = to_queues(queues, DOCA_FLOW_RSS_IPV4).rss;
        ok(doca_flow_shared_resource_set_cfg(DOCA_FLOW_SHARED_RESOURCE_RSS, 1, &cfg));
        cfg = zeroed<doca_flow_shared_resource_cfg>();
        cfg.meter_cfg.cir = cfg.meter_cfg.cbs = 1000 + round;
        ok(doca_flow_shared_resource_set_cfg(DOCA_FLOW_SHARED_RESOURCE_METER, 1, &cfg));
    };
    configure(0);
    uint32_t id = 1;
    for (const auto type : {DOCA_FLOW_SHARED_RESOURCE_RSS, DOCA_FLOW_SHARED_RESOURCE_METER}) {
        ok(doca_flow_shared_resources_bind(type, &id, 1, rig.ports[0]));
    }
    doca_flow_fwd fwd = forward(DOCA_FLOW_FWD_RSS);
    fwd.rss_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
    fwd.shared_rss_id = id;
    doca_flow_monitor monitor = counting();
    monitor.meter_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
    monitor.shared_meter.shared_meter_id = id;
    monitor.aging_sec = 3600;
    rig.rule({.monitor = monitor, .fwd = fwd});
    const Traffic traffic([&] {
        const uint16_t queue = rig.through(eth()).queue;
        return queue == 1 || queue == 2;
    });
    traffic.meanwhile(2000, [&](uint32_t round) {
        configure(round);
        EXPECT_EQ(doca_flow_aging_handle(rig.ports[0], 0, 0, 0), -1);
    });
}

TEST(FlowUnderTraffic, AReplacedSinkIsNoLongerRunning) {
    Rig rig;
    const std::vector<Bytes> frames(8, eth());
    const auto sink = [](void* alive, const softdpu_flow_packet*, size_t count) {
        if (!*static_cast<bool*>(alive)) std::abort();
        return count;
    };
    {
        const Traffic traffic([&] { return rig.receive(frames).size() <= frames.size(); });
        traffic.meanwhile(50, [&](uint32_t) {
            const auto alive = std::make_unique<bool>(true);
            ok(softdpu_flow_port_set_sink(rig.ports[0], SOFTDPU_FLOW_EXIT_KERNEL, sink, alive.get()));
            std::this_thread::yield();
            ok(softdpu_flow_port_set_sink(rig.ports[0], SOFTDPU_FLOW_EXIT_KERNEL, nullptr, nullptr));
            *alive = false;
        });
    }
    const softdpu_flow_port_counters counters = rig.counters();
    EXPECT_EQ(counters.sent[SOFTDPU_FLOW_EXIT_KERNEL] + counters.lost[SOFTDPU_FLOW_EXIT_KERNEL], counters.received);
}

}  // namespace
}  // namespace softdpu::test::flow
