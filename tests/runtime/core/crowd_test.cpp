// SPDX-License-Identifier: Apache-2.0
// Many contexts on one engine, and many waits on one event.
#include <random>
#include <thread>

#include "event_bench.hpp"
#include "support/crowd.hpp"

namespace softdpu::test {
namespace {

void settle(const Bench& bench) {
    while (doca_pe_progress(bench.engine) != 0) {
    }
}

}  // namespace

TEST(CrowdedEngine, ReportsALocalUpdateInTheNextCall) {
    EventBench bench;
    bench.start_context();
    crowd(bench);
    bench.await_equal(1);
    ASSERT_TRUE(progress_quietly(bench));
    EXPECT_EQ(get(doca_pe_get_num_inflight_tasks, bench.engine), 1U);
    bench.await_equal(2);
    ASSERT_TRUE(progress_quietly(bench));
    EXPECT_EQ(get(doca_pe_get_num_inflight_tasks, bench.engine), 2U);
    std::thread([&] { ok(doca_sync_event_update_set(bench.event, 1)); }).join();
    EXPECT_EQ(doca_pe_progress(bench.engine), 1);
    EXPECT_THAT(bench.ends, testing::ElementsAre(done('=')));

    ASSERT_TRUE(progress_quietly(bench));
    EXPECT_EQ(doca_ctx_stop(bench.context), DOCA_ERROR_IN_PROGRESS);
    settle(bench);
    EXPECT_EQ(get(doca_ctx_get_state, bench.context), DOCA_CTX_STATE_IDLE);
    EXPECT_EQ(get(doca_pe_get_num_inflight_tasks, bench.engine), 0U);
}

TEST(CrowdedEngine, NoticesAPeerWhetherItPollsOrSleeps) {
    EventBench exporter;
    ok(doca_sync_event_start(exporter.event));
    EventBench importer(exporter.descriptor());
    importer.start_context();
    crowd(importer);
    for (const uint64_t value : {1, 2}) {
        importer.await_equal(value);
        ASSERT_TRUE(progress_quietly(importer));
        const int handle = get(doca_pe_get_notification_handle, importer.engine);
        if (value == 2) ok(doca_pe_request_notification(importer.engine));
        ok(doca_sync_event_update_set(exporter.event, value));
        ASSERT_TRUE(value == 1 || readable(handle, 20000));
        importer.progress_until([&] { return importer.ends.size() == value; });
        EXPECT_EQ(importer.ends.back(), done('='));
    }
}

TEST(CrowdedEngine, ServesAForkedChild) {
    EventBench bench;
    bench.start_context();
    crowd(bench);
    bench.await_equal(1);
    ASSERT_TRUE(progress_quietly(bench));
    const auto child = [&] {
        const bool forgot = get(doca_pe_get_num_inflight_tasks, bench.engine) == 0;
        const bool reported_idle = doca_pe_progress(bench.engine) == 1;
        ::_exit(forgot && reported_idle && doca_sync_event_destroy(bench.event) == DOCA_SUCCESS ? 0 : 1);
    };
    EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
    ok(doca_sync_event_update_set(bench.event, 1));
    EXPECT_EQ(doca_pe_progress(bench.engine), 1);
}

TEST(ManyWaits, EndInOrderAtTheFirstValueThatSatisfiesThem) {
    struct Wait {
        bool equal;
        uint64_t value;
        uint64_t mask;
        bool holds(uint64_t now) const { return ((now & mask) == value) == equal; }
    };
    constexpr uint64_t kMasks[] = {0xFF, 0xFF00, 0xFFFF, kAllBits};
    std::mt19937 random(1);
    const auto any_value = [&] { return uint64_t{random() & 0x0101}; };
    EventBench bench;
    bench.start_context();
    std::vector<Wait> waits;
    uint64_t now = 0;
    for (int round = 0; round < 3000; ++round) {
        if (waits.size() < 8 && random() % 4 != 0) {
            const uint64_t mask = kMasks[random() % std::size(kMasks)];
            const Wait& wait = waits.emplace_back(Wait{random() % 2 == 0, any_value() & mask, mask});
            wait.equal ? bench.await_equal(wait.value, mask) : bench.await_other(wait.value, mask);
        } else {
            ok(doca_sync_event_update_set(bench.event, now = any_value()));
        }
        settle(bench);
        std::vector<EventBench::End> expected;
        for (const Wait& wait : waits) {
            if (wait.holds(now)) expected.push_back(done(wait.equal ? '=' : '!'));
        }
        std::erase_if(waits, [&](const Wait& wait) { return wait.holds(now); });
        ASSERT_EQ(std::exchange(bench.ends, {}), expected) << "in round " << round;
    }
    doca_ctx_stop(bench.context);
    settle(bench);
    EXPECT_EQ(bench.ends.size(), waits.size());
}

}  // namespace softdpu::test
