// SPDX-License-Identifier: Apache-2.0
#include <doca_mmap_advise.h>

#include "runtime/core/task/memory_checks.hpp"
#include "runtime/core/task/task_pool.hpp"
#include "runtime/core/task/task_shims.hpp"
#include "runtime/diag/options.hpp"

namespace softdpu {
class MmapAdvise;
class InvalidateCacheTask;
}  // namespace softdpu
struct doca_mmap_advise : softdpu::Handle<doca_mmap_advise, softdpu::MmapAdvise> {};
struct doca_mmap_advise_task_invalidate_cache
    : softdpu::Handle<doca_mmap_advise_task_invalidate_cache, softdpu::InvalidateCacheTask> {};

namespace softdpu {

/// Lets a card drop the source from its cache without writing it back. Keeping the data is a legal outcome, and is the
/// default here. SOFTDPU_CHECK overwrites the data instead, to catch programs that read it afterwards.
class InvalidateCacheTask final : public Task, public doca_mmap_advise_task_invalidate_cache {
public:
    static constexpr TaskKind kKind{.name = "mmap_advise.invalidate_cache",
                                    .supported = Cap::kDmaMemcpy,
                                    .max_list_length = Cap::kDmaMaxListLen,
                                    .discards_source = true};

private:
    Status validate() override {
        size_t length = 0;
        SOFTDPU_TRY(check_source(length));
        return context().device().check_limit(Cap::kDmaMaxBufSize, "the length of the data", length);
    }
    Status execute(uint32_t /*part*/, uint32_t /*parts*/) override {
        if (diag::checking(diag::Rule::kInvalidatedDataRead)) MemoryChecks::discard(*source);
        return DOCA_SUCCESS;
    }
};

class MmapAdvise final : public Context, public doca_mmap_advise {
public:
    explicit MmapAdvise(Device& device) : Context(device) {}

    TaskPool<InvalidateCacheTask, doca_mmap_advise_task_invalidate_cache> invalidations{*this};
};

}  // namespace softdpu

using namespace softdpu;

doca_error_t doca_mmap_advise_create(doca_dev* dev, doca_mmap_advise** advise) {
    return api(NON_NULL(dev, advise), [&] {
        SOFTDPU_TRY(self(dev).check_open());
        SOFTDPU_TRY(self(dev).require(InvalidateCacheTask::kKind.supported));
        *advise = new MmapAdvise(self(dev));
        return DOCA_SUCCESS;
    });
}

doca_ctx* doca_mmap_advise_as_ctx(doca_mmap_advise* advise) {
    return api_value(NON_NULL(advise), [&] { return &self(advise); });
}

doca_error_t doca_mmap_advise_destroy(doca_mmap_advise* advise) {
    return api(NON_NULL(advise), [&] { return self(advise).destroy(); });
}

SOFTDPU_FLAG_SHIM(doca_mmap_advise_cap_task_cache_invalidate_is_supported, InvalidateCacheTask::kKind.supported)

doca_error_t doca_mmap_advise_task_cache_invalidate_get_max_buf_size(const doca_devinfo* devinfo, uint64_t* size) {
    return api(NON_NULL(devinfo, size), [&] { *size = self(devinfo)[Cap::kDmaMaxBufSize]; });
}

doca_error_t doca_mmap_advise_task_invalidate_cache_set_conf(
    doca_mmap_advise* advise, doca_mmap_advise_task_invalidate_cache_completion_cb_t on_success,
    doca_mmap_advise_task_invalidate_cache_completion_cb_t on_error, uint32_t num_tasks) {
    return api(NON_NULL(advise, on_success, on_error),
               [&] { return self(advise).invalidations.configure(on_success, on_error, num_tasks); });
}

doca_error_t doca_mmap_advise_task_invalidate_cache_alloc_init(doca_mmap_advise* advise, doca_buf* buf,
                                                               doca_data user_data,
                                                               doca_mmap_advise_task_invalidate_cache** task) {
    return api(NON_NULL(advise, task),
               [&] { return self(advise).invalidations.allocate(buf, nullptr, user_data, *task, [](Task&) {}); });
}

doca_task* doca_mmap_advise_task_invalidate_cache_as_doca_task(doca_mmap_advise_task_invalidate_cache* task) {
    return api_value(NON_NULL(task), [&] { return &self(task); });
}

doca_buf* doca_mmap_advise_task_invalidate_cache_get_buf(const doca_mmap_advise_task_invalidate_cache* task) {
    return api_value(NON_NULL(task), [&] { return const_cast<Buf*>(self(task).source); });
}

void doca_mmap_advise_task_invalidate_cache_set_buf(doca_mmap_advise_task_invalidate_cache* task, doca_buf* buf) {
    change_task(NON_NULL(task), task, [&](Task& held) { held.source = self_or_null(buf); });
}
