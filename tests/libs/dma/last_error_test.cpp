// SPDX-License-Identifier: Apache-2.0
#include <doca_log.h>
#include <doca_sync_event.h>
#include <softdpu/error.h>

#include <thread>

#include "libs/dma/dma_bench.hpp"
#include "support/allocations.hpp"

namespace softdpu::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;

TEST(LastError, IsTheLogsMessageAndOutlastsASuccess) {
    EXPECT_EQ(doca_mmap_create(nullptr), DOCA_ERROR_INVALID_VALUE);
    const std::string reason = softdpu_last_error();
    EXPECT_EQ(reason, "the argument 'mmap' is null (DOCA_ERROR_INVALID_VALUE)");
    EXPECT_THAT(take_log(), testing::ElementsAre(EndsWith("] " + reason + "\n")));
    ok(doca_pe_destroy([] {
        doca_pe* engine = nullptr;
        ok(doca_pe_create(&engine));
        return engine;
    }()));
    EXPECT_EQ(softdpu_last_error(), reason);
}

TEST(LastError, BelongsToItsThreadHoweverManyHaveEnded) {
    ASSERT_NE(doca_mmap_create(nullptr), DOCA_SUCCESS);
    take_log();
    ok(doca_log_level_set_global_sdk_limit(DOCA_LOG_LEVEL_DISABLE));
    for (int i = 0; i < 4200 && !HasFailure(); ++i) {
        std::thread([] {
            EXPECT_STREQ(softdpu_last_error(), "");
            EXPECT_NE(doca_pe_create(nullptr), DOCA_SUCCESS);
            EXPECT_THAT(softdpu_last_error(), HasSubstr("'pe' is null"));
        }).join();
    }
    ok(doca_log_level_set_global_sdk_limit(DOCA_LOG_LEVEL_WARNING));
    EXPECT_THAT(take_log(), testing::IsEmpty());
    EXPECT_THAT(softdpu_last_error(), HasSubstr("'mmap' is null"));
}

TEST(LastError, RepeatsWhatIsLoggedOnlyOnceWithoutAllocating) {
    DmaBench bench;
    doca_dma_task_memcpy* task = nullptr;
    while (doca_dma_task_memcpy_alloc_init(bench.dma, nullptr, nullptr, {}, &task) == DOCA_SUCCESS)
        bench.defer([task] { return doca_task_free(doca_dma_task_memcpy_as_task(task)), DOCA_SUCCESS; });
    const std::string exhausted = softdpu_last_error();
    EXPECT_THAT(exhausted, HasSubstr("all 16 dma.memcpy tasks"));
    doca_gpu_dma* gpu = nullptr;
    EXPECT_EQ(doca_dma_get_gpu_handle(bench.dma, &gpu), DOCA_ERROR_NOT_SUPPORTED);
    take_log();

    const size_t before = allocation_count();
    EXPECT_EQ(doca_dma_task_memcpy_alloc_init(bench.dma, nullptr, nullptr, {}, &task), DOCA_ERROR_NO_MEMORY);
    EXPECT_STREQ(softdpu_last_error(), exhausted.c_str());
    EXPECT_EQ(doca_dma_get_gpu_handle(bench.dma, &gpu), DOCA_ERROR_NOT_SUPPORTED);
    EXPECT_STREQ(softdpu_last_error(), "softdpu does not implement the GPU data path (DOCA_ERROR_NOT_SUPPORTED)");
    EXPECT_EQ(allocation_count(), before);
    EXPECT_THAT(take_log(), testing::IsEmpty());
}

TEST(LastError, OfASilentFailureIsNotAnEarlierOnes) {
    const ScopedVariable profile("SOFTDPU_PROFILE", "cx7");
    const Bench bench("b1:00.0");
    refused(doca_mmap_create(nullptr), DOCA_ERROR_INVALID_VALUE);
    EXPECT_EQ(doca_sync_event_cap_is_export_to_remote_pci_supported(doca_dev_as_devinfo(bench.device)),
              DOCA_ERROR_NOT_SUPPORTED);
    EXPECT_STREQ(softdpu_last_error(), "Operation not supported (DOCA_ERROR_NOT_SUPPORTED)");
}

TEST(LastError, OfAnInjectedFaultSaysSo) {
    const ScopedVariable fault("SOFTDPU_FAULT", "dma.memcpy:error=DRIVER");
    DmaBench bench;
    bench.submit(bench.source(Bytes(5)), bench.destination(5));
    bench.drain();
    EXPECT_THAT(bench.reasons, testing::ElementsAre(HasSubstr("dma.memcpy: SOFTDPU_FAULT injected this error")));
    take_log();
}

class LastErrorOfTask : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Threads, LastErrorOfTask, testing::Values("0", "3"));

TEST_P(LastErrorOfTask, IsItsOwnInItsCallback) {
    const ScopedVariable threads("SOFTDPU_THREADS", GetParam());
    DmaBench bench;
    bench.submit(bench.source(Bytes(9)), bench.destination(5));
    bench.drain();
    bench.progress_until([&] { return get(doca_ctx_get_state, bench.context) == DOCA_CTX_STATE_IDLE; });
    ok(doca_ctx_start(bench.context));

    doca_dma_task_memcpy* unflushed = nullptr;
    ok(doca_dma_task_memcpy_alloc_init(bench.dma, bench.source(Bytes(5)), bench.destination(5), {}, &unflushed));
    ok(doca_task_submit_ex(doca_dma_task_memcpy_as_task(unflushed), DOCA_TASK_SUBMIT_FLAG_NONE));
    EXPECT_EQ(doca_ctx_stop(bench.context), DOCA_ERROR_IN_PROGRESS);
    bench.progress_until([&] { return get(doca_ctx_get_state, bench.context) == DOCA_CTX_STATE_IDLE; });
    ok(doca_ctx_start(bench.context));

    EXPECT_THAT(bench.reasons, testing::ElementsAre(AllOf(HasSubstr("dma.memcpy: "), HasSubstr("room for 5 bytes")),
                                                    HasSubstr("dma.memcpy: the context stopped")));
    take_log();
}

}  // namespace
}  // namespace softdpu::test
