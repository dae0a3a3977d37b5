// SPDX-License-Identifier: Apache-2.0
// Core's task batches, with doca_eth's sends as their tasks.
#include "libs/eth/queues.hpp"

namespace softdpu::test::ethernet {
namespace {

using testing::ElementsAre;

class TaskBatches : public EthTest {
protected:
    TaskBatches() {
        port.record_wire();
        sender.start();
    }

    doca_error_t allocate(uint16_t size) {
        doca_buf** bufs = nullptr;
        doca_data* data = nullptr;
        return doca_eth_txq_task_batch_send_allocate(sender.queue, size, {.u64 = 7}, &bufs, &data,
                                                     &made.emplace_back());
    }

    Sender sender{bench};
    doca_buf* good = bench.source(numbered(0));
    std::vector<doca_task_batch*> made;
};

TEST_F(TaskBatches, AreOneTaskInFlightAndCanBeSubmittedAgain) {
    sender.keeps = true;
    doca_task_batch* batch = sender.batch({good, good, good});
    EXPECT_EQ(doca_task_batch_get_tasks_num(batch), 3);
    EXPECT_EQ(doca_task_batch_get_ctx(batch), sender.context);
    EXPECT_EQ(doca_task_batch_get_ctx_user_data(batch).ptr, &sender);
    doca_task_batch_set_user_data(batch, {.u64 = 9});
    EXPECT_EQ(doca_task_batch_get_user_data(batch).u64, 9U);

    ok(doca_task_batch_try_submit(batch));
    EXPECT_EQ(get(doca_pe_get_num_inflight_tasks, bench.engine), 1U);
    refused(doca_task_batch_submit(batch), DOCA_ERROR_IN_USE, {"in flight"});
    doca_task_batch_free(batch);
    EXPECT_THAT(joined_log(), testing::HasSubstr("in flight"));
    settle(bench);
    ok(doca_task_batch_get_status(batch));
    ok(sender.send(batch));
    EXPECT_EQ(port.wire, Frames(6, numbered(0)));

    EXPECT_EQ(doca_ctx_stop(sender.context), DOCA_ERROR_IN_PROGRESS);
    doca_task_batch_free(batch);
    refused(doca_task_batch_submit(batch), DOCA_ERROR_INVALID_VALUE, {"freed"});
}

TEST_F(TaskBatches, RunNoTaskIfOneIsBadAndSayWhich) {
    sender.keeps = true;
    doca_task_batch* batch = sender.batch({good, nullptr, good});
    refused(doca_task_batch_try_submit(batch), DOCA_ERROR_INVALID_VALUE, {"null"});
    EXPECT_EQ(state_of(sender.context), DOCA_CTX_STATE_RUNNING);
    sender.send(batch);
    EXPECT_THAT(sender.results, ElementsAre(DOCA_ERROR_IO_FAILED, DOCA_ERROR_INVALID_VALUE, DOCA_ERROR_IO_FAILED));
    EXPECT_EQ(doca_task_batch_get_status(batch), DOCA_ERROR_INVALID_VALUE);
    EXPECT_EQ(sender.error_callbacks, 1U);
    EXPECT_TRUE(port.wire.empty());
    doca_task_batch_free(batch);

    settle(bench);
    sender.start();
    sender.keeps = false;
    sender.results.clear();
    sender.send(sender.batch({good, good}));
    EXPECT_THAT(sender.results, ElementsAre(DOCA_SUCCESS, DOCA_SUCCESS));
}

TEST_F(TaskBatches, ComeFromAPoolThatCanGrow) {
    refused(allocate(0), DOCA_ERROR_INVALID_VALUE, {"0 tasks"});
    refused(allocate(33), DOCA_ERROR_INVALID_VALUE, {"33 tasks", "32"});
    ok(allocate(32));
    ok(allocate(1));
    refused(allocate(1), DOCA_ERROR_NO_MEMORY, {"all 2"});
    ok(doca_eth_txq_task_batch_send_num_expand(sender.queue, 1));
    ok(allocate(1));
    EXPECT_EQ(doca_task_batch_get_user_data(made.back()).u64, 7U);
    std::erase(made, nullptr);
    for (doca_task_batch* batch : made) doca_task_batch_free(batch);
    ok(doca_ctx_stop(sender.context));
}

/// C may pass any number as an enum.
__attribute__((no_sanitize("undefined"))) doca_error_t configure_batches(doca_eth_txq* queue, uint32_t size_code) {
    const auto ignore = [](doca_task_batch*, uint16_t, doca_data, doca_data, doca_data*, doca_buf**, doca_error_t*) {};
    return doca_eth_txq_task_batch_send_set_conf(queue, static_cast<doca_task_batch_max_tasks_number>(size_code), 1,
                                                 ignore, ignore);
}

TEST_F(TaskBatches, HaveOnlyTheNamedSizes) {
    ok(doca_ctx_stop(sender.context));
    refused(configure_batches(sender.queue, 64), DOCA_ERROR_INVALID_VALUE, {"DOCA_TASK_BATCH_MAX_TASKS_NUMBER"});
    ok(configure_batches(sender.queue, DOCA_TASK_BATCH_MAX_TASKS_NUMBER_128));
    sender.start();
    refused(allocate(129), DOCA_ERROR_INVALID_VALUE);
    doca_task_batch* batch = sender.batch(std::vector(128, good));
    ok(doca_task_batch_submit(batch));
    settle(bench);
    doca_task_batch_free(batch);
    EXPECT_EQ(port.wire.size(), 128U);
}

}  // namespace
}  // namespace softdpu::test::ethernet
