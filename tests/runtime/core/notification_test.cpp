// SPDX-License-Identifier: Apache-2.0
#include <thread>

#include "support/ec_bench.hpp"

namespace softdpu::test {

class Notification : public testing::TestWithParam<const char*> {
    ScopedVariable threads_{"SOFTDPU_THREADS", GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Threads, Notification, testing::Values("0", "2"));

TEST_P(Notification, NeverMissesACompletion) {
    for (const auto mode : {DOCA_PE_EVENT_MODE_PROGRESS_SELECTIVE, DOCA_PE_EVENT_MODE_PROGRESS_ALL}) {
        EcBench bench;
        ok(doca_pe_set_event_mode(bench.engine, mode));
        const int handle = get(doca_pe_get_notification_handle, bench.engine);
        doca_buf* parity = bench.destination(64);
        doca_task* task = bench.create(bench.code(2, 1), bench.source(Bytes(128)), parity);
        ok(doca_pe_request_notification(bench.engine));
        EXPECT_FALSE(readable(handle, 0));

        for (size_t round = 1; round <= 500; ++round) {
            ok(doca_buf_reset_data_len(parity));
            ok(doca_task_submit(task));
            while (bench.reports.size() < round) {
                ok(doca_pe_request_notification(bench.engine));
                ASSERT_TRUE(readable(handle, 20000));
                if (mode == DOCA_PE_EVENT_MODE_PROGRESS_SELECTIVE) ok(doca_pe_clear_notification(bench.engine, handle));
                while (doca_pe_progress(bench.engine) != 0) {
                }
            }
        }
        doca_task_free(task);
    }
}

TEST_P(Notification, WakesForTheLastStateChange) {
    EcBench bench;
    doca_task* task = bench.any_task();
    EXPECT_EQ(doca_ctx_stop(bench.context), DOCA_ERROR_IN_PROGRESS);
    const int handle = get(doca_pe_get_notification_handle, bench.engine);
    ok(doca_pe_request_notification(bench.engine));
    EXPECT_FALSE(readable(handle, 0));
    doca_task_free(task);
    EXPECT_TRUE(readable(handle, 0));
    EXPECT_EQ(doca_pe_progress(bench.engine), 1);
}

TEST_P(Notification, EnginesOnSeveralThreadsAreIndependent) {
    const Bytes data = random_bytes(4 << 17, 5);
    const auto encode = [&] {
        EcBench bench;
        return bench.encode(bench.code(4, 2), data, 2 << 17);
    };
    const Bytes expected = encode();
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
        thread = std::jthread([&] {
            for (int i = 0; i < 5; ++i) EXPECT_TRUE(encode() == expected);
        });
    }
}

}  // namespace softdpu::test
