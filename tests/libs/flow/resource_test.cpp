// SPDX-License-Identifier: Apache-2.0
// Counters, meters and shared resources.
#include <chrono>
#include <thread>

#include "libs/flow/tunnels.hpp"

namespace softdpu::test::flow {
namespace {

using SharedCfg = doca_flow_shared_resource_cfg;

// Shows a packet's colour as its mark.
Pipe* colour_pipe(Rig& rig) {
    Match match = match_on();
    all_ones(match.parser_meta.meter_color);
    Pipe* pipe = rig.pipe({.name = "colours", .root = false, .match = match, .actions = {mark(kPerEntry)}});
    for (const auto colour : {DOCA_FLOW_METER_COLOR_RED, DOCA_FLOW_METER_COLOR_YELLOW, DOCA_FLOW_METER_COLOR_GREEN}) {
        match.parser_meta.meter_color = colour;
        rig.add(pipe, {.match = match, .actions = mark("RYG"[colour])});
    }
    return pipe;
}

std::string colours(Rig& rig, size_t count, const Bytes& frame = eth()) {
    std::string seen;
    for (const Departure& departure : rig.receive(std::vector(count, frame))) seen += static_cast<char>(departure.meta);
    return seen;
}

TEST(FlowCounter, CountsEachEntrysPacketsAndBytes) {
    Rig rig;
    Pipe* pipe =
        rig.pipe({.match = match_destination(kPerEntry), .monitor = counting(), .fwd = forward(DOCA_FLOW_FWD_DROP)});
    Entry* one = rig.add(pipe, {.match = match_destination(1)});
    Entry* two = rig.add(pipe, {.match = match_destination(2)});
    const Bytes large = eth({}, ip4({.destination = 1}, udp({}, payload(9000))));
    rig.receive({packet_to(1), packet_to(3), large});
    EXPECT_EQ(count_of(one), Count(2, eth().size() + large.size()));
    EXPECT_EQ(count_of(two), Count(0, 0));
}

// At one byte a second, no bucket gains a packet's worth while a test runs.
constexpr uint64_t kTrickle = 1;
const Bytes kKilobyte = eth({}, ip4({}, udp({}, payload(958))));

TEST(FlowMeter, EachEntryHasItsOwnBucket) {
    Rig rig;
    auto monitor = zeroed<doca_flow_monitor>();
    monitor.meter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    monitor.non_shared_meter = {DOCA_FLOW_METER_LIMIT_TYPE_BYTES, kTrickle, 2000};
    Pipe* pipe =
        rig.pipe({.match = match_destination(kPerEntry), .monitor = monitor, .fwd = to_pipe(colour_pipe(rig))});
    for (const uint32_t address : {1, 2}) {
        rig.add(pipe, {.match = match_destination(address), .monitor = monitor});
        EXPECT_EQ(colours(rig, 4, eth({}, ip4({.destination = address}, udp({}, payload(958))))), "GGRR");
    }
}

TEST(FlowMeter, TokensComeAtTheRateAndNoFaster) {
    Rig rig;
    auto monitor = zeroed<doca_flow_monitor>();
    monitor.meter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    monitor.non_shared_meter = {DOCA_FLOW_METER_LIMIT_TYPE_PACKETS, 200, 50};
    const auto start = std::chrono::steady_clock::now();
    rig.add(rig.pipe({.monitor = monitor, .fwd = to_pipe(colour_pipe(rig))}), {.monitor = monitor});
    const auto first = std::ranges::count(colours(rig, 500), 'G');
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const auto second = std::ranges::count(colours(rig, 500), 'G');
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    EXPECT_GE(first, 50);
    EXPECT_GE(second, 17);
    EXPECT_LE(static_cast<double>(first + second), 50 + 200 * took.count() + 3);
}

class FlowShared : public testing::TestWithParam<doca_flow_resource_mode> {
protected:
    bool per_port() const { return GetParam() == DOCA_FLOW_RESOURCE_MODE_PORT; }

    uint32_t make(doca_flow_shared_resource_type type, const SharedCfg& cfg = zeroed<SharedCfg>()) {
        uint32_t id = next_id_++;
        if (per_port()) ok(doca_flow_port_shared_resource_get(rig.ports[0], type, &id));
        set(type, id, cfg);
        if (!per_port()) ok(doca_flow_shared_resources_bind(type, &id, 1, rig.ports[0]));
        return id;
    }

    void set(doca_flow_shared_resource_type type, uint32_t id, SharedCfg cfg) {
        ok(per_port() ? doca_flow_port_shared_resource_set_cfg(rig.ports[0], type, id, &cfg)
                      : doca_flow_shared_resource_set_cfg(type, id, &cfg));
    }

    Count count(uint32_t id) {
        const auto type = DOCA_FLOW_SHARED_RESOURCE_COUNTER;
        doca_flow_resource_query result{};
        ok(per_port() ? doca_flow_port_shared_resources_query(rig.ports[0], type, &id, &result, 1)
                      : doca_flow_shared_resources_query(type, &id, &result, 1));
        return count_of(result);
    }

    std::string meter(const doca_flow_resource_meter_cfg& settings, doca_flow_meter_color before) {
        auto cfg = zeroed<SharedCfg>();
        cfg.meter_cfg = settings;
        auto monitor = zeroed<doca_flow_monitor>();
        monitor.meter_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
        monitor.shared_meter = {make(DOCA_FLOW_SHARED_RESOURCE_METER, cfg), before};
        rig.add(rig.pipe({.monitor = monitor, .fwd = to_pipe(colour_pipe(rig))}), {.monitor = monitor});
        std::string seen = colours(rig, 6, kKilobyte);
        doca_flow_port_pipes_flush(rig.ports[0]);
        return seen;
    }

    Rig rig{{.mode = GetParam(), .shared = 16}};

private:
    uint32_t next_id_ = 0;
};

TEST_P(FlowShared, EntriesAddToTheCounterThatTheyName) {
    const uint32_t ids[] = {make(DOCA_FLOW_SHARED_RESOURCE_COUNTER), make(DOCA_FLOW_SHARED_RESOURCE_COUNTER)};
    auto monitor = zeroed<doca_flow_monitor>();
    monitor.counter_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
    monitor.shared_counter.shared_counter_id = kPerEntry;
    Pipe* pipe = rig.pipe({.match = match_destination(kPerEntry), .monitor = monitor});
    for (const uint32_t address : {0, 1, 2}) {
        monitor.shared_counter.shared_counter_id = ids[address % 2];
        rig.add(pipe, {.match = match_destination(address), .monitor = monitor});
        rig.receive({packet_to(address)});
    }
    EXPECT_EQ(count(ids[0]), Count(2, 2 * eth().size()));
    EXPECT_EQ(count(ids[1]), Count(1, eth().size()));
}

TEST_P(FlowShared, MetersColourAsTheirRfcsSay) {
    auto single = zeroed<doca_flow_resource_meter_cfg>();
    single.cir = kTrickle;
    single.cbs = 2000;
    doca_flow_resource_meter_cfg peak = single;
    doca_flow_resource_meter_cfg excess = single;
    single.rfc2697.ebs = 3000;
    peak.alg = DOCA_FLOW_METER_ALGORITHM_TYPE_RFC2698;
    peak.rfc2698 = {kTrickle, 3000};
    excess.alg = DOCA_FLOW_METER_ALGORITHM_TYPE_RFC4115;
    excess.rfc4115 = {kTrickle, 3000};
    EXPECT_EQ(meter(single, DOCA_FLOW_METER_COLOR_RED), "GGYYYR");
    EXPECT_EQ(meter(peak, DOCA_FLOW_METER_COLOR_RED), "GGYRRR");
    EXPECT_EQ(meter(excess, DOCA_FLOW_METER_COLOR_RED), "GGYYYR");
    for (doca_flow_resource_meter_cfg aware : {single, peak, excess}) {
        aware.color_mode = DOCA_FLOW_METER_COLOR_MODE_AWARE;
        EXPECT_EQ(meter(aware, DOCA_FLOW_METER_COLOR_YELLOW), "YYYRRR");
        EXPECT_EQ(meter(aware, DOCA_FLOW_METER_COLOR_RED), "RRRRRR");
    }
}

TEST_P(FlowShared, ANewRssConfigurationReachesItsEntries) {
    uint16_t queue[] = {2};
    auto cfg = zeroed<SharedCfg>();
    cfg.rss_cfg = to_queues(queue).rss;
    doca_flow_fwd fwd = forward(DOCA_FLOW_FWD_RSS);
    fwd.rss_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
    fwd.shared_rss_id = make(DOCA_FLOW_SHARED_RESOURCE_RSS, cfg);
    rig.rule({.fwd = fwd});
    queue[0] = 5;
    EXPECT_EQ(rig.through(eth()).queue, 2);
    set(DOCA_FLOW_SHARED_RESOURCE_RSS, fwd.shared_rss_id, cfg);
    EXPECT_EQ(rig.through(eth()).queue, 5);
}

TEST_P(FlowShared, DecapAndEncapById) {
    auto unwrap = zeroed<SharedCfg>();
    unwrap.decap_cfg = decap(false).decap_cfg;
    auto wrap = zeroed<SharedCfg>();
    wrap.encap_cfg = encap(tunnels()[0], DOCA_FLOW_L3_TYPE_IP4).encap_cfg;
    auto actions = zeroed<Actions>();
    actions.decap_type = actions.encap_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
    actions.shared_decap_id = make(DOCA_FLOW_SHARED_RESOURCE_DECAP, unwrap);
    actions.shared_encap_id = kPerEntry;
    Pipe* pipe = rig.pipe({.actions = {actions}});
    actions.shared_encap_id = make(DOCA_FLOW_SHARED_RESOURCE_ENCAP, wrap);
    rig.add(pipe, {.actions = actions});
    const Bytes frame = eth({}, ip6({}, gre({}, ip4())));
    EXPECT_EQ(rig.through(frame).frame, eth({}, ip4({}, tunnels()[0].wrap(ip4()))));
    wrap.encap_cfg = encap(tunnels()[5], DOCA_FLOW_L3_TYPE_IP6).encap_cfg;
    set(DOCA_FLOW_SHARED_RESOURCE_ENCAP, actions.shared_encap_id, wrap);
    EXPECT_EQ(rig.through(frame).frame, eth({}, ip6({}, tunnels()[5].wrap(ip4()))));
}

INSTANTIATE_TEST_SUITE_P(Mode, FlowShared,
                         testing::Values(DOCA_FLOW_RESOURCE_MODE_SYSTEM, DOCA_FLOW_RESOURCE_MODE_PORT),
                         [](const auto& mode) { return mode.index == 0 ? "System" : "Port"; });

TEST(FlowSharedIds, APortRunsOutAndGetsThemBack) {
    Rig rig({.mode = DOCA_FLOW_RESOURCE_MODE_PORT, .shared = 2});
    const auto type = DOCA_FLOW_SHARED_RESOURCE_COUNTER;
    uint32_t ids[3] = {};
    for (const int i : {0, 1}) ok(doca_flow_port_shared_resource_get(rig.ports[0], type, &ids[i]));
    EXPECT_NE(ids[0], ids[1]);
    refused(doca_flow_port_shared_resource_get(rig.ports[0], type, &ids[2]), DOCA_ERROR_EMPTY);
    ok(doca_flow_port_shared_resource_get(rig.ports[1], type, &ids[2]));
    ok(doca_flow_port_shared_resource_put(rig.ports[0], type, ids[0]));
    ok(doca_flow_port_shared_resource_get(rig.ports[0], type, &ids[2]));
    EXPECT_NE(ids[2], ids[1]);
}

}  // namespace
}  // namespace softdpu::test::flow
