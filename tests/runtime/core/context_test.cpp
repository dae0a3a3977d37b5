// SPDX-License-Identifier: Apache-2.0
// The task engine, driven through erasure coding, with and without engine threads.
#include "support/allocations.hpp"
#include "support/ec_bench.hpp"

namespace softdpu::test {

class Engine : public testing::TestWithParam<const char*> {
    ScopedVariable threads_{"SOFTDPU_THREADS", GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Threads, Engine, testing::Values("0", "2"));

TEST(Context, NeedsAnEngineAndATaskTypeToStart) {
    Bench bench;
    doca_ec* ec = get(doca_ec_create, bench.device);
    doca_ctx* context = doca_ec_as_ctx(ec);
    refused(doca_ctx_start(context), DOCA_ERROR_NOT_CONNECTED, {"doca_pe_connect_ctx"});
    ok(doca_pe_connect_ctx(bench.engine, context));
    refused(doca_pe_connect_ctx(bench.engine, context), DOCA_ERROR_NOT_PERMITTED);
    refused(doca_pe_destroy(bench.engine), DOCA_ERROR_IN_USE);
    refused(doca_ctx_start(context), DOCA_ERROR_BAD_STATE, {"set_conf"});

    const auto ignore = [](doca_ec_task_create*, doca_data, doca_data) {};
    refused(doca_ec_task_create_set_conf(ec, ignore, ignore, 0), DOCA_ERROR_INVALID_VALUE);
    ok(doca_ec_task_create_set_conf(ec, ignore, ignore, 1));
    doca_ec_task_create* create = nullptr;
    refused(doca_ec_task_create_allocate_init(ec, nullptr, nullptr, nullptr, {}, &create), DOCA_ERROR_BAD_STATE,
            {"IDLE", "RUNNING"});
    ok(doca_ctx_start(context));
    refused(doca_ctx_start(context), DOCA_ERROR_BAD_STATE);
    refused(doca_ec_task_create_set_conf(ec, ignore, ignore, 2), DOCA_ERROR_BAD_STATE);
    refused(doca_ec_destroy(ec), DOCA_ERROR_BAD_STATE);
    doca_ec_task_recover* recover = nullptr;
    refused(doca_ec_task_recover_allocate_init(ec, nullptr, nullptr, nullptr, {}, &recover), DOCA_ERROR_BAD_STATE,
            {"ec.recover", "not configured"});

    ok(doca_ec_task_create_allocate_init(ec, nullptr, nullptr, nullptr, {}, &create));
    refused(doca_ec_task_create_allocate_init(ec, nullptr, nullptr, nullptr, {}, &create), DOCA_ERROR_NO_MEMORY);
    doca_task_free(doca_ec_task_create_as_task(create));
    ok(doca_ctx_stop(context));
    ok(doca_ec_destroy(ec));
}

TEST_P(Engine, CallsBackInOrderAndOnlyInsideProgress) {
    EcBench bench;
    std::vector<EcBench::Report> expected;
    for (int i = 0; i < 8; ++i) {
        expected.push_back({bench.any_task(), true});
        ok(doca_task_submit(expected.back().task));
    }
    EXPECT_THAT(bench.reports, testing::IsEmpty());
    EXPECT_EQ(get(doca_ctx_get_num_inflight_tasks, bench.context), 8U);
    refused(doca_task_submit(expected[0].task), DOCA_ERROR_IN_USE, {"in flight"});
    bench.on_report = [&](doca_task* task) {
        doca_task_free(task);
        EXPECT_EQ(doca_task_get_ctx(task), bench.context);
    };
    bench.drain();
    EXPECT_EQ(bench.reports, expected);
    EXPECT_EQ(doca_pe_progress(bench.engine), 0);
}

TEST_P(Engine, HoldsTasksUntilAFlush) {
    EcBench bench;
    bench.on_report = doca_task_free;
    ok(doca_task_submit_ex(bench.any_task(), DOCA_TASK_SUBMIT_FLAG_NONE));
    for (int i = 0; i < 100; ++i) EXPECT_EQ(doca_pe_progress(bench.engine), 0);
    doca_ctx_flush_tasks(bench.context);
    bench.drain();
    EXPECT_EQ(bench.reports.size(), 1U);
}

TEST_P(Engine, HoldsAnOptimizedReportUntilALaterTaskEnds) {
    EcBench bench;
    bench.on_report = doca_task_free;
    doca_buf* parity = bench.destination(64);
    doca_task* first = bench.create(bench.code(2, 1), bench.source(Bytes(128, 1)), parity);
    refused(doca_task_submit_ex(first, 4), DOCA_ERROR_INVALID_VALUE, {"0x4"});
    ok(doca_task_submit_ex(first, DOCA_TASK_SUBMIT_FLAG_FLUSH | DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS));
    bench.progress_until([&] { return get(doca_buf_get_data_len, parity) == 64; });
    EXPECT_EQ(doca_pe_progress(bench.engine), 0);
    EXPECT_THAT(bench.reports, testing::IsEmpty());
    doca_task* second = bench.any_task();
    ok(doca_task_submit(second));
    bench.drain();
    EXPECT_EQ(bench.reports, (std::vector<EcBench::Report>{{first, true}, {second, true}}));
}

TEST_P(Engine, FlushesTasksOnStopAndIsIdleOnceAllAreFreed) {
    EcBench bench(false);
    static std::vector<doca_ctx_states> states;
    states.clear();
    ok(doca_ctx_set_state_changed_cb(
        bench.context, [](doca_data, doca_ctx*, doca_ctx_states, doca_ctx_states next) { states.push_back(next); }));
    ok(doca_ctx_start(bench.context));
    doca_task* held = bench.any_task();
    doca_task* waiting = bench.any_task();
    ok(doca_task_submit_ex(waiting, DOCA_TASK_SUBMIT_FLAG_NONE));

    EXPECT_EQ(doca_ctx_stop(bench.context), DOCA_ERROR_IN_PROGRESS);
    refused(doca_task_submit(held), DOCA_ERROR_BAD_STATE, {"STOPPING", "2 tasks"});
    bench.drain();
    EXPECT_EQ(bench.reports, (std::vector<EcBench::Report>{{waiting, false}}));
    EXPECT_EQ(doca_task_get_status(waiting), DOCA_ERROR_IO_FAILED);
    doca_task_free(waiting);
    EXPECT_EQ(doca_pe_progress(bench.engine), 0);
    doca_task_free(held);
    EXPECT_EQ(get(doca_ctx_get_state, bench.context), DOCA_CTX_STATE_STOPPING);
    EXPECT_EQ(doca_pe_progress(bench.engine), 1);
    EXPECT_THAT(states, testing::ElementsAre(DOCA_CTX_STATE_RUNNING, DOCA_CTX_STATE_STOPPING, DOCA_CTX_STATE_IDLE));

    ok(doca_ctx_start(bench.context));
    ok(bench.run(bench.any_task()));
}

TEST_P(Engine, LetsACallbackStopTheContext) {
    EcBench bench;
    bench.on_report = [&](doca_task* task) {
        doca_task_free(task);
        doca_ctx_stop(bench.context);
    };
    for (int i = 0; i < 8; ++i) ok(doca_task_submit(bench.any_task()));
    bench.progress_until([&] { return get(doca_ctx_get_state, bench.context) == DOCA_CTX_STATE_IDLE; });
    EXPECT_EQ(bench.reports.size(), 8U);
}

TEST_P(Engine, IsStoppingUntilTheLastCallbackReturns) {
    EcBench bench;
    bench.on_report = [&](doca_task* task) {
        doca_task_free(task);
        EXPECT_EQ(doca_ctx_stop(bench.context), DOCA_ERROR_IN_PROGRESS);
        EXPECT_EQ(get(doca_ctx_get_state, bench.context), DOCA_CTX_STATE_STOPPING);
    };
    ok(doca_task_submit(bench.any_task()));
    bench.progress_until([&] { return !bench.reports.empty(); });
    EXPECT_EQ(get(doca_ctx_get_state, bench.context), DOCA_CTX_STATE_IDLE);
}

TEST_P(Engine, LetsTasksInFlightShareADestinationWithRoomForOne) {
    for (const uint32_t later : {0U, uint32_t{DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS}}) {
        EcBench bench;
        doca_ec_matrix* identity = bench.raw({1}, 1, 1);
        doca_buf* shared = bench.destination(100, {10, 70});
        bench.on_report = [&](doca_task* task) {
            EXPECT_EQ(doca_task_get_status(task), DOCA_SUCCESS);
            EXPECT_EQ(data_of(shared).size(), 64U);
            doca_task_free(task);
        };
        for (uint8_t value = 1; value <= 3; ++value) {
            ok(doca_task_submit_ex(bench.create(identity, bench.source(Bytes(64, value)), shared),
                                   DOCA_TASK_SUBMIT_FLAG_FLUSH | (value < 3 ? later : 0)));
            if (later != 0) bench.progress_until([&] { return !data_of(shared).empty(); });
        }
        bench.drain();
        EXPECT_EQ(data_of(shared), Bytes(64, 3));

        doca_task* late = bench.create(identity, bench.source(Bytes(64)), shared);
        refused(doca_task_submit(late), DOCA_ERROR_INVALID_VALUE, {"room for 36"});
        doca_task_free(late);
    }
}

TEST_P(Engine, RunsATaskAfterTheOneThatFillsItsSource) {
    EcBench bench;
    bench.on_report = doca_task_free;
    const Bytes data = random_bytes(1 << 20, 3);
    doca_ec_matrix* identity = bench.raw({1}, 1, 1);
    doca_buf* middle = bench.destination(data.size());
    doca_buf* last = bench.destination(data.size());
    ok(doca_task_submit(bench.create(identity, bench.source(data), middle)));
    ok(doca_task_submit(bench.create(identity, middle, last)));
    bench.drain();
    EXPECT_TRUE(data_of(last) == data);
}

TEST_P(Engine, AnswersAgainWhenTheQueueIsFull) {
    const ScratchFolder folder;
    const ScopedVariable profile("SOFTDPU_PROFILE", folder.write("p.json", R"({"device": {"queue_depth": 1}})"));
    EcBench bench;
    bench.on_report = doca_task_free;
    ok(doca_task_submit(bench.any_task()));
    doca_task* second = bench.any_task();
    refused(doca_task_submit(second), DOCA_ERROR_AGAIN, {"doca_task_submit", "limit of 1"});
    bench.drain();
    ok(doca_task_submit(second));
    bench.drain();
}

TEST_P(Engine, AllocatesNothingAfterStart) {
    EcBench bench;
    doca_ec_matrix* code = bench.code(10, 4);
    doca_buf* sources[] = {bench.source(Bytes(10 << 16)), bench.source(Bytes(640), {100, 101})};
    doca_buf* parity = bench.destination(4 << 16);
    const auto run_tasks = [&] {
        for (int i = 0; i < 50; ++i) {
            ok(doca_buf_reset_data_len(parity));
            doca_task* task = bench.create(code, sources[i % 2], parity);
            ok(doca_task_submit(task));
            bench.drain();
            ok(doca_task_get_status(task));
            doca_task_free(task);
        }
    };
    const size_t at_first = allocation_count();
    bench.keep(Bytes(1));
    ASSERT_GT(allocation_count(), at_first) << "the counter must work";
    if (std::string_view(GetParam()) != "0") run_tasks();  // The threads allocate as they come up.
    const size_t before = allocation_count();
    run_tasks();
    EXPECT_EQ(allocation_count(), before);
}

TEST_P(Engine, FailsATaskWhoseBufferWasReleasedAndTakenAgain) {
    EcBench bench;
    const auto memory = bench.keep(Bytes(64));
    doca_mmap* mmap = bench.map(memory);
    doca_buf* input = bench.source(Bytes(128, 1));
    doca_buf* output = nullptr;
    ok(doca_buf_inventory_buf_get_by_addr(bench.inventory, mmap, memory.data(), 64, &output));
    doca_task* task = bench.create(bench.code(2, 1), input, output);
    ok(doca_task_submit_ex(task, DOCA_TASK_SUBMIT_FLAG_NONE));
    ok(doca_buf_dec_refcount(output, nullptr));
    ASSERT_EQ(bench.list(mmap, memory, false), output);
    doca_ctx_flush_tasks(bench.context);
    bench.drain();
    refused(doca_task_get_status(task), DOCA_ERROR_INVALID_VALUE, {"released while"});
    EXPECT_THAT(data_of(output), testing::IsEmpty());
    doca_task_free(task);
}

TEST(Context, KeepsACallbacksExceptionOnItsSide) {
    EcBench bench;
    bench.on_report = [](doca_task* task) {
        doca_task_free(task);
        throw std::runtime_error("from the program");
    };
    ok(doca_task_submit(bench.any_task()));
    bench.drain();
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("from the program")));
}

}  // namespace softdpu::test
