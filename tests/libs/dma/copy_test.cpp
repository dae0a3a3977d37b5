// SPDX-License-Identifier: Apache-2.0
// DMA and cache advice within one process.
#include <doca_mmap_advise.h>

#include <cstring>

#include "libs/dma/dma_bench.hpp"
#include "support/allocations.hpp"

namespace softdpu::test {

class Copies : public testing::TestWithParam<const char*> {
protected:
    ScopedVariable threads{"SOFTDPU_THREADS", GetParam()};
    DmaBench bench;
};
INSTANTIATE_TEST_SUITE_P(Threads, Copies, testing::Values("0", "3"));

TEST_P(Copies, AppendInOrderOfSubmission) {
    doca_buf* to = bench.destination(7, {3});
    bench.submit(bench.source({1, 2}), to);
    bench.submit(bench.source({3, 4, 5, 6}, {1}), to);
    bench.drain();
    EXPECT_EQ(data_of(to), (Bytes{1, 2, 3, 4, 5, 6}));
}

TEST_P(Copies, MoveAnySizeUpToTheLimit) {
    const size_t most = get(doca_dma_cap_task_memcpy_get_max_buf_size, doca_dev_as_devinfo(bench.device));
    for (const size_t size : {size_t{1}, most / 2 + 1, most}) {
        const Bytes data = random_bytes(size, 1);
        doca_buf* to = bench.destination(size + 1);
        ok(bench.copy(bench.source(data), to));
        EXPECT_TRUE(data_of(to) == data) << size;
        EXPECT_EQ(static_cast<uint8_t*>(get(doca_buf_get_data, to))[size], Bench::kUntouched);
    }
    refused(bench.copy(bench.source(Bytes(most + 1)), bench.destination(most + 1)), DOCA_ERROR_IO_FAILED,
            {"2097153", "2097152"});
}

TEST_P(Copies, AgreeWithMemmoveAtAnyAlignmentAndOverlap) {
    Bytes expected = random_bytes(2 << 20, 2);
    const auto memory = bench.keep(expected);
    doca_mmap* mmap = bench.map(memory);
    std::mt19937 random(2);
    for (int round = 0; round < 120; ++round) {
        const size_t size = (size_t{1} << (round % 20)) + random() % 200;
        const size_t from = random() % (2 * size);
        const size_t to = random() % (2 * size);
        ok(bench.copy(bench.list(mmap, memory.subspan(from, size), true),
                      bench.list(mmap, memory.subspan(to, size), false)));
        std::memmove(&expected[to], &expected[from], size);
        ASSERT_TRUE(std::ranges::equal(memory, expected)) << "round " << round;
    }
}

TEST_P(Copies, RefuseBadOperands) {
    doca_buf* from = bench.source(Bytes(100));
    doca_buf* small = bench.destination(99);
    refused(bench.copy(from, small), DOCA_ERROR_IO_FAILED, {"dma.memcpy", "99", "100"});
    refused(bench.copy(small, bench.destination(1)), DOCA_ERROR_IO_FAILED, {"0 bytes"});
    refused(bench.copy(nullptr, small), DOCA_ERROR_IO_FAILED, {"null"});
    const auto memory = bench.keep(Bytes(100));
    refused(bench.copy(from, bench.list(bench.map(memory, DOCA_ACCESS_FLAG_LOCAL_READ_ONLY), memory, false)),
            DOCA_ERROR_IO_FAILED, {"LOCAL_READ_WRITE"});
    std::vector<size_t> cuts;
    while (cuts.size() < get(doca_dma_cap_task_memcpy_get_max_buf_list_len, doca_dev_as_devinfo(bench.device)))
        cuts.push_back(cuts.size() + 1);
    refused(bench.copy(from, bench.destination(100, cuts)), DOCA_ERROR_IO_FAILED, {"65", "64"});
    cuts.pop_back();
    ok(bench.copy(from, bench.destination(100, cuts)));
    refused(bench.copy(bench.source(Bytes(100), {1}), bench.destination(100, cuts)), DOCA_ERROR_IO_FAILED,
            {"together", "66"});

    doca_dma_task_memcpy* task = nullptr;
    ok(doca_dma_task_memcpy_alloc_init(bench.dma, from, small, {}, &task));
    refused(doca_task_try_submit(doca_dma_task_memcpy_as_task(task)), DOCA_ERROR_INVALID_VALUE, {"99"});
    doca_task_free(doca_dma_task_memcpy_as_task(task));
}

TEST_P(Copies, WriteToAMapThatHasOnlyThePciPermission) {
    const auto memory = bench.keep(Bytes(2));
    ok(bench.copy(bench.source({1, 2}), bench.list(bench.map(memory, DOCA_ACCESS_FLAG_PCI_READ_WRITE), memory, false)));
    EXPECT_THAT(memory, testing::ElementsAre(1, 2));
}

TEST_P(Copies, FollowDataThatHasLeftItsSpan) {
    const auto memory = bench.keep(random_bytes(64, 1));
    doca_mmap* mmap = bench.map(memory);
    doca_buf* from = bench.list(mmap, memory.first(8), true);
    doca_buf* to = bench.list(mmap, memory.subspan(32, 8), false);
    for (size_t slot = 0; slot < 32; slot += 8) {
        ok(doca_buf_set_data(from, &memory[slot], 8));
        ok(doca_buf_set_data(to, &memory[32 + slot], 0));
        ok(bench.copy(from, to));
    }
    EXPECT_TRUE(std::ranges::equal(memory.first(32), memory.last(32)));
    ok(doca_buf_set_data(to, &memory[60], 0));
    refused(bench.copy(from, to), DOCA_ERROR_IO_FAILED, {"room for 4"});
}

TEST_P(Copies, AllocateNothing) {
    doca_buf* from = bench.source(Bytes(100), {10});
    doca_buf* to = bench.destination(10000);
    const size_t before = allocation_count();
    for (int i = 0; i < 100; ++i) ok(bench.copy(from, to));
    EXPECT_EQ(allocation_count(), before);
}

TEST(Dma, AFailureStopsTheContextAndFlushesTheRest) {
    DmaBench bench;
    doca_buf* from = bench.source({1, 2});
    doca_buf* to = bench.destination(10);
    bench.submit(from, to);
    bench.submit(from, bench.destination(1));
    bench.submit(from, to);
    bench.progress_until([&] { return get(doca_ctx_get_state, bench.context) == DOCA_CTX_STATE_IDLE; });
    EXPECT_THAT(bench.ends, testing::ElementsAre(DOCA_SUCCESS, DOCA_ERROR_IO_FAILED, DOCA_ERROR_IO_FAILED));
    EXPECT_EQ(data_of(to), (Bytes{1, 2}));
    EXPECT_EQ(take_log().size(), 1U);
}

TEST(Dma, IsConfiguredAndDestroyedOnlyWhenIdle) {
    DmaBench bench;
    refused(doca_dma_destroy(bench.dma), DOCA_ERROR_IN_USE, {"doca_ctx_stop"});
    refused(doca_dma_set_ordered_completions(bench.dma, 1), DOCA_ERROR_BAD_STATE);
    ok(doca_ctx_stop(bench.context));
    ok(doca_dma_set_ordered_completions(bench.dma, 1));
    EXPECT_EQ(get(doca_dma_get_ordered_completions, bench.dma), 1);
    EXPECT_EQ(get(doca_dma_cap_get_max_num_tasks, bench.dma), 16384U);
    const auto ignore = [](doca_dma_task_memcpy*, doca_data, doca_data) {};
    refused(doca_dma_task_memcpy_set_conf(bench.dma, ignore, ignore, 16385), DOCA_ERROR_INVALID_VALUE, {"16384"});
    ok(doca_dma_task_memcpy_set_conf(bench.dma, ignore, ignore, 16384));
}

TEST(CacheAdvice, ChecksItsBufferAndKeepsTheData) {
    Bench bench;
    doca_mmap_advise* advise = nullptr;
    ok(doca_mmap_advise_create(bench.device, &advise));
    bench.defer([advise] { return doca_mmap_advise_destroy(advise); });
    doca_ctx* context = doca_mmap_advise_as_ctx(advise);
    const auto ignore = [](doca_mmap_advise_task_invalidate_cache*, doca_data, doca_data) {};
    ok(doca_mmap_advise_task_invalidate_cache_set_conf(advise, ignore, ignore, 1));
    ok(doca_pe_connect_ctx(bench.engine, context));
    ok(doca_ctx_start(context));

    doca_mmap_advise_task_invalidate_cache* hint = nullptr;
    ok(doca_mmap_advise_task_invalidate_cache_alloc_init(advise, nullptr, {}, &hint));
    doca_task* task = doca_mmap_advise_task_invalidate_cache_as_doca_task(hint);
    refused(doca_task_try_submit(task), DOCA_ERROR_INVALID_VALUE, {"null"});
    doca_mmap_advise_task_invalidate_cache_set_buf(hint, bench.source({1, 2}));
    ok(doca_task_submit(task));
    bench.drain();
    ok(doca_task_get_status(task));
    EXPECT_EQ(data_of(doca_mmap_advise_task_invalidate_cache_get_buf(hint)), (Bytes{1, 2}));
    doca_task_free(task);
    ok(doca_ctx_stop(context));
}

}  // namespace softdpu::test
