// SPDX-License-Identifier: Apache-2.0
// Connection tracking.
#include <doca_flow_ct.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <barrier>
#include <future>
#include <random>

#include "libs/flow/rig.hpp"

namespace {
std::atomic<time_t> skipped_seconds{0};
}

/// Replaces the C library's, so that a test can put the clock of aging forward.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int clock_gettime(clockid_t clock, timespec* time) noexcept {
    const auto result = static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
    if (clock == CLOCK_MONOTONIC_COARSE) time->tv_sec += skipped_seconds;
    return result;
}

namespace softdpu::test::flow {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint16_t kQueue = Rig::kQueues;
constexpr uint32_t kBoth = DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN | DOCA_FLOW_CT_ENTRY_FLAGS_DIR_REPLY;
constexpr uint32_t kCounted = kBoth | DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_ORIGIN | DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_REPLY;
constexpr uint32_t kServer = 0xC0000201;
constexpr uint32_t kRoom = 600;
constexpr uint32_t kDay = 86400;

doca_flow_ct_match from_client(uint32_t client, uint32_t zone = 0) {
    auto match = zeroed<doca_flow_ct_match>();
    match.ipv4 = {{htons(1000), htons(53)}, htonl(client), htonl(kServer), htonl(zone), IPPROTO_UDP};
    return match;
}
Bytes request_of(uint32_t client) { return eth({}, ip4({.source = client, .destination = kServer}, udp({1000, 53}))); }
Bytes reply_to(uint32_t client) { return eth({}, ip4({.source = kServer, .destination = client}, udp({53, 1000}))); }

struct NewConnection {
    doca_flow_ct_match origin;
    uint32_t flags = kCounted;
    const doca_flow_ct_match* reply = nullptr;
    const doca_flow_ct_actions* actions = nullptr;
    uint32_t timeout = 0;
    uint16_t queue = kQueue;
};

/// Hits go to port 1, and misses to the program.
class FlowTracking : public testing::Test {
protected:
    void start(const std::function<void(doca_flow_ct_cfg*)>& more = {}, std::vector<Actions> actions = {}) {
        rig = std::make_unique<Rig>(RigSpec{.mode_words = "switch", .before_ports = [&] {
                                                doca_flow_ct_cfg* cfg = nullptr;
                                                ok(doca_flow_ct_cfg_create(&cfg));
                                                ok(doca_flow_ct_cfg_set_queues(cfg, 2));
                                                ok(doca_flow_ct_cfg_set_flags(cfg, DOCA_FLOW_CT_FLAG_ITERATOR));
                                                ok(doca_flow_ct_cfg_set_user_actions(cfg, 1));
                                                ok(doca_flow_ct_cfg_set_connections(cfg, kRoom - 1, 1, 0));
                                                if (more) more(cfg);
                                                ok(doca_flow_ct_init(cfg));
                                                ok(doca_flow_ct_cfg_destroy(cfg));
                                            }});
        make_pipes(std::move(actions));
    }

    void make_pipes(std::vector<Actions> actions = {}) {
        pipe = rig->pipe({.type = DOCA_FLOW_PIPE_CT,
                          .root = false,
                          .actions = std::move(actions),
                          .fwd = to_port(1),
                          .miss = to_program()});
        rig->rule({.name = "root", .actions = {mark(0x305)}, .fwd = to_pipe(pipe)});
    }

    doca_error_t try_prepare(const NewConnection& spec, Entry*& entry) const {
        return doca_flow_ct_entry_prepare(spec.queue, pipe, spec.flags | DOCA_FLOW_CT_ENTRY_FLAGS_ALLOC_ON_MISS,
                                          &spec.origin, 7, spec.reply, 8, &entry, nullptr);
    }
    doca_error_t try_add(const NewConnection& spec, Entry* entry) {
        return doca_flow_ct_add_entry(spec.queue, pipe, spec.flags, &spec.origin, spec.reply, spec.actions, nullptr, 0,
                                      0, spec.timeout, this, entry);
    }
    doca_error_t try_connect(const NewConnection& spec, Entry*& entry) {
        const doca_error_t status = try_prepare(spec, entry);
        return status != DOCA_SUCCESS ? status : try_add(spec, entry);
    }
    Entry* connect(const NewConnection& spec) {
        Entry* entry = nullptr;
        ok(try_connect(spec, entry));
        EXPECT_THAT(process(spec.queue), ElementsAre(Event{entry, DOCA_FLOW_ENTRY_OP_ADD, this, spec.queue}));
        return entry;
    }
    void remove(Entry* entry, uint16_t queue = kQueue) {
        ok(doca_flow_ct_rm_entry(queue, pipe, 0, entry));
        EXPECT_THAT(process(queue), ElementsAre(Event{entry, DOCA_FLOW_ENTRY_OP_DEL, this, queue}));
    }
    std::vector<Event> process(uint16_t queue = kQueue) const {
        ok(doca_flow_ct_entries_process(rig->ports[0], queue, 0, 0, nullptr));
        return Rig::take_events();
    }
    bool is_tracked(const Bytes& frame) const { return rig->fate(frame) == "wire 1"; }
    std::pair<uint64_t, uint64_t> packets_of(Entry* entry) const {
        doca_flow_resource_query origin{};
        doca_flow_resource_query reply{};
        ok(doca_flow_ct_query_entry(kQueue, pipe, 0, entry, &origin, &reply, nullptr));
        return {count_of(origin).first, count_of(reply).first};
    }

    std::unique_ptr<Rig> rig;
    Pipe* pipe = nullptr;
};

TEST_F(FlowTracking, GivesEachDirectionItsRegisteredForward) {
    start();
    std::array fwds{to_port(0), forward(DOCA_FLOW_FWD_DROP)};
    uint32_t handles[2] = {};
    const auto enlist = [&] { return doca_flow_ct_fwd_register(rig->ports[0], 2, fwds.data(), handles); };
    refused(enlist(), DOCA_ERROR_BAD_STATE, {"before pipe"});
    doca_flow_port_pipes_flush(rig->ports[0]);
    ok(enlist());
    make_pipes();

    const doca_flow_ct_match origin = from_client(1);
    Entry* entry = nullptr;
    ok(doca_flow_ct_entry_prepare(kQueue, pipe, DOCA_FLOW_CT_ENTRY_FLAGS_ALLOC_ON_MISS, &origin, 0, nullptr, 0, &entry,
                                  nullptr));
    const auto add = [&](uint32_t handle) {
        return doca_flow_ct_add_entry(kQueue, pipe, kBoth, &origin, nullptr, nullptr, nullptr, handle, 0, 0, this,
                                      entry);
    };
    refused(add(9), DOCA_ERROR_INVALID_VALUE, {"forward 9"});
    ok(add(handles[0]));
    EXPECT_EQ(rig->fate(request_of(1)), "wire 0");
    EXPECT_EQ(rig->fate(reply_to(1)), "wire 1");
    const auto none = zeroed<doca_flow_ct_actions>();
    refused(doca_flow_ct_update_entry(kQueue, pipe, 0, entry, nullptr, nullptr, 0, handles[1], 0),
            DOCA_ERROR_INVALID_VALUE, {"needs its actions"});
    ok(doca_flow_ct_update_entry(kQueue, pipe, 0, entry, nullptr, &none, 0, handles[1], 0));
    EXPECT_EQ(rig->fate(request_of(1)), "wire 0");
    EXPECT_EQ(rig->fate(reply_to(1)), "none");
    process();
}

TEST_F(FlowTracking, ForwardsKeepTheirPipesUntilAFlushOrTheEnd) {
    start();
    const auto expect_kept = [](Pipe* target) {
        doca_flow_pipe_destroy(target);
        EXPECT_THAT(take_log(), ElementsAre(HasSubstr("connections of port 0")));
    };
    Pipe* registered = nullptr;
    Pipe* own = nullptr;
    for (int round = 0; round < 2; ++round) {
        doca_flow_port_pipes_flush(rig->ports[0]);
        registered = rig->rule({.root = false});
        own = rig->rule({.root = false});
        doca_flow_fwd fwd = to_pipe(registered);
        uint32_t handle = 0;
        ok(doca_flow_ct_fwd_register(rig->ports[0], 1, &fwd, &handle));
        EXPECT_EQ(handle, 1U);
        expect_kept(registered);
        rig->pipe({.type = DOCA_FLOW_PIPE_CT, .root = false, .fwd = to_pipe(own)});
        expect_kept(own);
    }
    doca_flow_ct_destroy();
    doca_flow_pipe_destroy(registered);
    doca_flow_pipe_destroy(own);
    EXPECT_THAT(take_log(), testing::IsEmpty());
}

TEST_F(FlowTracking, ARepresentorHasTheQueuesOfItsSwitch) {
    start();
    Entry* entry = nullptr;
    ok(try_connect({.origin = from_client(1), .timeout = 10}, entry));
    ok(doca_flow_ct_entries_process(rig->ports[1], kQueue, 0, 0, nullptr));
    EXPECT_THAT(Rig::take_events(), ElementsAre(Event{entry, DOCA_FLOW_ENTRY_OP_ADD, this, kQueue}));
    skipped_seconds += 10;
    EXPECT_EQ(doca_flow_aging_handle(rig->ports[1], kQueue, 0, 0), 1);
}

TEST_F(FlowTracking, TheFilterRefusesTheSecondOfTwoThatWerePrepared) {
    start();
    const doca_flow_ct_match reply = from_client(9);
    for (const bool by_reply : {false, true}) {
        const uint32_t filter =
            by_reply ? DOCA_FLOW_CT_ENTRY_FLAGS_DUP_FILTER_REPLY : DOCA_FLOW_CT_ENTRY_FLAGS_DUP_FILTER_ORIGIN;
        const NewConnection plain{from_client(by_reply ? 2 : 1), kBoth, by_reply ? &reply : nullptr};
        const NewConnection filtered{plain.origin, kBoth | filter, plain.reply};
        Entry* asked_early = nullptr;
        Entry* asks_late = nullptr;
        ok(try_prepare(filtered, asked_early));
        ok(try_prepare(plain, asks_late));
        Entry* first = connect({.origin = from_client(1), .reply = &reply, .queue = kQueue + 1});
        refused(try_add(plain, asked_early), DOCA_ERROR_ALREADY_EXIST, {by_reply ? "reply" : "origin"});
        refused(try_add(filtered, asks_late), DOCA_ERROR_ALREADY_EXIST);
        ok(doca_flow_ct_rm_entry(kQueue, pipe, 0, asks_late));
        remove(first, kQueue + 1);
        EXPECT_FALSE(is_tracked(request_of(by_reply ? 2 : 1)));
        ok(try_add(plain, asked_early));
        process();
        remove(asked_early);
    }
}

TEST_F(FlowTracking, OfTwoQueuesThatRaceForAConnectionOneWins) {
    start();
    constexpr uint32_t kRounds = 250;
    std::barrier prepared(2);
    const auto race = [&](uint16_t queue) {
        uint32_t won = 0;
        for (uint32_t client = 1; client <= kRounds; ++client) {
            const NewConnection spec{.origin = from_client(client),
                                     .flags = kBoth | DOCA_FLOW_CT_ENTRY_FLAGS_DUP_FILTER_ORIGIN,
                                     .queue = queue};
            Entry* entry = nullptr;
            EXPECT_EQ(try_prepare(spec, entry), DOCA_SUCCESS);
            prepared.arrive_and_wait();
            won += try_add(spec, entry) == DOCA_SUCCESS ? 1 : 0;
        }
        return won;
    };
    auto other = std::async(std::launch::async, race, kQueue + 1);
    const uint32_t won = race(kQueue);
    EXPECT_EQ(won + other.get(), kRounds);
    EXPECT_THAT(take_log(), testing::Each(HasSubstr("another connection")));
}

TEST_F(FlowTracking, AgingWaitsForRoomInTheQueue) {
    start();
    Entry* idle = connect({.origin = from_client(1), .timeout = 100});
    Entry* entry = nullptr;
    for (uint32_t client = 2; client < 2 + 256; ++client) ok(try_connect({from_client(client)}, entry));
    skipped_seconds += 100;
    EXPECT_EQ(doca_flow_aging_handle(rig->ports[0], kQueue, 0, 0), -1);
    EXPECT_EQ(process().size(), 256U);
    EXPECT_EQ(doca_flow_aging_handle(rig->ports[0], kQueue, 0, 0), 1);
    EXPECT_THAT(Rig::take_events(), ElementsAre(Event{idle, DOCA_FLOW_ENTRY_OP_AGED, this, kQueue}));
}

TEST_F(FlowTracking, AConnectionAgesHoweverLongItHasLived) {
    start();
    for (const uint32_t days : {30, 48, 70}) {
        Entry* entry = connect({.origin = from_client(1), .timeout = kDay});
        for (uint32_t day = 0; day < days; ++day) {
            skipped_seconds += kDay;
            EXPECT_TRUE(is_tracked(request_of(1)));
            ASSERT_EQ(doca_flow_aging_handle(rig->ports[0], kQueue, 0, 0), -1);
        }
        skipped_seconds += kDay;
        EXPECT_EQ(doca_flow_aging_handle(rig->ports[0], kQueue, 0, 0), 1) << days;
        Rig::take_events();
        remove(entry);
    }
}

TEST(FlowAgingClock, AnEntryAgesAfterAMonthWithoutAScan) {
    Rig rig;
    auto monitor = zeroed<doca_flow_monitor>();
    monitor.aging_sec = 24 * kDay;
    rig.rule({.monitor = monitor});
    skipped_seconds += time_t{30} * kDay;
    EXPECT_EQ(doca_flow_aging_handle(rig.ports[0], 0, 0, 0), 1);
}

TEST_F(FlowTracking, AgreesWithAPlainSetOfConnections) {
    start();
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the seed is fixed on purpose.
    std::map<uint32_t, std::pair<Entry*, std::pair<uint64_t, uint64_t>>> known;
    for (int step = 0; step < 4000; ++step) {
        const auto client = static_cast<uint32_t>(1 + random() % 300);
        const auto found = known.find(client);
        const bool is_reply = random() % 2 == 0;
        ASSERT_EQ(is_tracked(is_reply ? reply_to(client) : request_of(client)), found != known.end());
        if (found == known.end()) {
            known[client].first = connect({from_client(client)});
            continue;
        }
        auto& [entry, packets] = found->second;
        ++(is_reply ? packets.second : packets.first);
        ASSERT_EQ(packets_of(entry), packets);
        if (random() % 4 != 0) continue;
        remove(entry);
        known.erase(found);
    }
}

TEST_F(FlowTracking, DirectionsMayDifferInVersionAndTunnel) {
    start([](doca_flow_ct_cfg* cfg) { ok(doca_flow_ct_cfg_set_direction(cfg, true, true, nullptr, nullptr)); });
    const Ip6 header{.source = address6("2001:db8::1"), .destination = address6("2001:db8::2")};
    auto origin = zeroed<doca_flow_ct_match>();
    assign(origin.ipv6.src_ip, header.source);
    assign(origin.ipv6.dst_ip, header.destination);
    origin.ipv6.l4_port = {htons(5), htons(6)};
    origin.ipv6.next_proto = IPPROTO_TCP;
    const doca_flow_ct_match reply = from_client(1);
    Entry* entry = connect({origin, kBoth | DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_ORIGIN, &reply});
    EXPECT_TRUE(is_tracked(eth({}, ip6(header, tcp({5, 6})))));
    EXPECT_FALSE(is_tracked(eth({}, ip6(header, udp({5, 6})))));
    EXPECT_FALSE(is_tracked(request_of(1)));
    EXPECT_TRUE(is_tracked(eth({}, ip4({}, udp({1, 4789}, join({big(0x0800000000000100, 8), request_of(1)}))))));
    doca_flow_ct_match given[2];
    uint32_t hash = 0;
    ok(doca_flow_ct_get_entry(kQueue, pipe, 0, entry, &given[0], &given[1], nullptr, nullptr, &hash));
    EXPECT_THAT(given[0].ipv6.dst_ip, testing::ElementsAreArray(origin.ipv6.dst_ip));
    EXPECT_EQ(given[1].ipv4.l4_port.dst_port, htons(53));
    EXPECT_EQ(hash, 8U);
}

TEST_F(FlowTracking, AZoneIsPartOfTheKey) {
    start([](doca_flow_ct_cfg* cfg) {
        const doca_flow_meta zone{htonl(0xFF), {}};
        for (const bool is_reply : {false, true})
            ok(doca_flow_ct_cfg_set_direction(cfg, is_reply, false, &zone, nullptr));
    });
    connect({from_client(1, 6)});
    EXPECT_FALSE(is_tracked(request_of(1)));
    Entry* entry = connect({from_client(1, 0x105)});
    EXPECT_TRUE(is_tracked(reply_to(1)));
    doca_flow_ct_match reply;
    ok(doca_flow_ct_get_entry(kQueue, pipe, 0, entry, nullptr, &reply, nullptr, nullptr, nullptr));
    const auto& [ports, source, destination, zone, protocol] = reply.ipv4;
    EXPECT_EQ(std::tuple(ports.src_port, ports.dst_port, source, destination, zone, protocol),
              std::tuple(htons(53), htons(1000), htonl(kServer), htonl(1), htonl(5), uint8_t{IPPROTO_UDP}));
}

TEST_F(FlowTracking, AnyQueueFindsAConnectionThatIsOnlyAReply) {
    start();
    const doca_flow_ct_match origin = from_client(1);
    const auto find = [&](uint32_t flags) {
        Entry* found = nullptr;
        const doca_error_t status =
            doca_flow_ct_entry_prepare(kQueue, pipe, flags, &origin, 0, nullptr, 0, &found, nullptr);
        return status == DOCA_SUCCESS ? found : nullptr;
    };
    // The later rounds use the first one's place again.
    for (int round = 0; round < 3; ++round) {
        Entry* entry = connect({.origin = origin, .flags = DOCA_FLOW_CT_ENTRY_FLAGS_DIR_REPLY, .queue = kQueue + 1});
        EXPECT_FALSE(is_tracked(request_of(1)));
        EXPECT_TRUE(is_tracked(reply_to(1)));
        EXPECT_EQ(find(0), nullptr);
        EXPECT_EQ(find(DOCA_FLOW_CT_ENTRY_FLAGS_DUP_FILTER_REPLY), entry);
        remove(entry, kQueue + 1);
    }
}

TEST_F(FlowTracking, RewritesByOwnOrSharedActions) {
    auto nat = zeroed<Actions>();
    nat.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    all_ones(nat.outer.ip4.src_ip);
    start({}, {nat});
    auto actions = zeroed<doca_flow_ct_actions>();
    actions.resource_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    actions.data.ip4.src_ip = htonl(77);
    Entry* entry = connect({.origin = from_client(1), .actions = &actions});
    EXPECT_EQ(rig->through(request_of(1)).frame, request_of(77));
    EXPECT_EQ(rig->through(reply_to(1)).frame, reply_to(1));

    auto shared = zeroed<doca_flow_ct_actions>();
    shared.resource_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
    actions.data.ip4.src_ip = htonl(88);
    ok(doca_flow_ct_actions_add_shared(kQueue, pipe, &actions, 1, &shared.action_handle));
    refused(doca_flow_ct_actions_add_shared(kQueue, pipe, &actions, 1, &shared.action_handle), DOCA_ERROR_NO_MEMORY);
    ok(doca_flow_ct_update_entry(kQueue, pipe, 0, entry, &shared, nullptr, 0, 0, 0));
    ok(doca_flow_ct_actions_rm_shared(kQueue, pipe, &shared.action_handle, 1));
    EXPECT_EQ(rig->through(request_of(1)).frame, request_of(88));
    refused(doca_flow_ct_update_entry(kQueue, pipe, 0, entry, &shared, nullptr, 0, 0, 0), DOCA_ERROR_INVALID_VALUE,
            {"no shared actions"});
}

TEST_F(FlowTracking, AgesOnlyWhenBothDirectionsRestAndThenFinalizes) {
    static uint64_t last_packets;
    last_packets = 0;
    start([](doca_flow_ct_cfg* cfg) {
        ok(doca_flow_ct_cfg_set_entry_finalize_cb(cfg, [](Pipe* own, void* entry, uint16_t queue, void* /*test*/) {
            doca_flow_resource_query origin{};
            ok(doca_flow_ct_query_entry(queue, own, 0, static_cast<Entry*>(entry), &origin, nullptr, nullptr));
            last_packets = count_of(origin).first;
        }));
    });
    connect({.origin = from_client(1), .timeout = 1});
    Entry* idle =
        connect({.origin = from_client(2), .flags = kCounted | DOCA_FLOW_CT_ENTRY_FLAGS_ENTRY_FINALIZE, .timeout = 1});
    connect({from_client(3)});
    EXPECT_TRUE(is_tracked(request_of(2)));
    skipped_seconds += 1;
    EXPECT_TRUE(is_tracked(reply_to(1)));
    EXPECT_EQ(doca_flow_aging_handle(rig->ports[0], kQueue, 0, 0), 1);
    EXPECT_THAT(Rig::take_events(), ElementsAre(Event{idle, DOCA_FLOW_ENTRY_OP_AGED, this, kQueue}));
    EXPECT_EQ(doca_flow_aging_handle(rig->ports[0], kQueue, 0, 0), -1);
    remove(idle);
    EXPECT_EQ(last_packets, 1U);
}

TEST_F(FlowTracking, AWalkComesInPortions) {
    start();
    std::set<Entry*> all;
    for (uint32_t client = 1; client <= 5; ++client) all.insert(connect({from_client(client)}));
    std::set<Entry*> seen;
    ok(doca_flow_ct_pipe_iterate(
        pipe,
        [](uint16_t /*queue*/, Pipe* /*pipe*/, Entry* entry, void* set) {
            static_cast<std::set<Entry*>*>(set)->insert(entry);
        },
        &seen));
    ok(doca_flow_ct_entries_process(rig->ports[0], kQueue, 0, 3, nullptr));
    EXPECT_EQ(seen.size(), 3U);
    process();
    EXPECT_EQ(seen, all);
}

TEST_F(FlowTracking, RefusesWhatItCannotHold) {
    start();
    Entry* first = connect({from_client(1)});
    Entry* entry = nullptr;
    refused(try_connect({from_client(1)}, entry), DOCA_ERROR_ALREADY_EXIST);
    EXPECT_EQ(entry, first);
    refused(try_connect({.origin = from_client(2), .queue = 0}, entry), DOCA_ERROR_INVALID_VALUE, {"8 to 9"});
    refused(doca_flow_ct_rm_entry(kQueue + 1, pipe, 0, first), DOCA_ERROR_INVALID_VALUE, {"queue 8"});
    refused(try_connect({zeroed<doca_flow_ct_match>()}, entry), DOCA_ERROR_INVALID_VALUE, {"next_proto"});
    ok(doca_flow_ct_rm_entry(kQueue, pipe, 0, entry));
    refused(doca_flow_ct_rm_entry(kQueue, pipe, 0, entry), DOCA_ERROR_INVALID_VALUE, {"removed"});

    uint32_t client = 2;
    while (try_connect({from_client(client)}, entry) == DOCA_SUCCESS) ++client;
    EXPECT_EQ(client, 2U + 256);
    uint32_t room = 0;
    ok(doca_flow_ct_entries_process(rig->ports[0], kQueue, 64, 1, &room));
    EXPECT_EQ(room, 64U);
    process();
    for (++client; client <= kRoom; ++client) connect({from_client(client)});
    refused(try_connect({from_client(client)}, entry), DOCA_ERROR_FULL, {"600 connections"});
    doca_flow_ct_destroy();
    EXPECT_EQ(rig->fate(request_of(1)), "none");
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("stale_forward")));
    refused(rig->try_pipe({.type = DOCA_FLOW_PIPE_CT, .root = false}), DOCA_ERROR_BAD_STATE, {"doca_flow_ct_init"});
}

TEST_F(FlowTracking, TwoQueuesChangeConnectionsUnderTraffic) {
    start();
    Entry* steady = connect({from_client(1)});
    const auto churn = [&](uint16_t queue) {
        for (uint32_t round = 0; round < 1000; ++round)
            remove(connect({.origin = from_client(1000 * queue + round % 8), .queue = queue}), queue);
    };
    std::future<void> others[] = {std::async(std::launch::async, churn, kQueue),
                                  std::async(std::launch::async, churn, kQueue + 1)};
    for (uint32_t round = 0; round < 1000; ++round) {
        EXPECT_TRUE(is_tracked(request_of(1)));
        rig->receive({reply_to(1000 * (kQueue + round % 2) + round / 2 % 8)});
    }
    for (auto& other : others) other.get();
    EXPECT_EQ(packets_of(steady).first, 1000U);
    EXPECT_EQ(rig->unaccounted(), 0);
}

TEST_F(FlowTracking, SaysWhatItIgnoresOfAConnection) {
    const auto findings_of = [&](const NewConnection& spec) {
        rig.reset();
        start();
        testing::internal::CaptureStderr();
        Entry* entry = connect(spec);
        const std::string text = testing::internal::GetCapturedStderr();
        refused(doca_flow_pipe_remove_entry(0, kNow, entry), DOCA_ERROR_INVALID_VALUE, {"doca_flow_ct_rm_entry"});
        return text;
    };
    auto translation = zeroed<doca_flow_ct_actions>();
    translation.resource_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    EXPECT_EQ(findings_of({.origin = from_client(1), .actions = &translation}), "");
    EXPECT_THAT(findings_of({from_client(1, 5)}), testing::HasSubstr("outside the zone mask"));
    translation.data.ip4.src_ip = htonl(9);
    EXPECT_THAT(findings_of({.origin = from_client(1), .actions = &translation}),
                testing::HasSubstr("no sets of actions"));
}

}  // namespace
}  // namespace softdpu::test::flow
