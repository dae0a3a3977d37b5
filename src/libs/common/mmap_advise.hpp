// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_mmap_advise.h>

#include "runtime/core/task/context.hpp"
#include "runtime/core/task/memory_checks.hpp"
#include "runtime/core/task/task_pool.hpp"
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
