// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_dma.h>

#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::dma {
class MemcpyTask;
class Dma;
}  // namespace softdpu::dma

struct doca_dma_task_memcpy : softdpu::Handle<doca_dma_task_memcpy, softdpu::dma::MemcpyTask> {};
struct doca_dma : softdpu::Handle<doca_dma, softdpu::dma::Dma> {};

namespace softdpu::dma {

/// Appends the source's data to the destination.
class MemcpyTask final : public Task, public doca_dma_task_memcpy {
public:
    static constexpr TaskKind kKind{.name = "dma.memcpy",
                                    .supported = Cap::kDmaMemcpy,
                                    .max_list_length = Cap::kDmaMaxListLen,
                                    .failure_stops_context = true,
                                    .takes_imports = true,
                                    .checked_by_hardware = true};

private:
    friend Task;

    Status validate() override;
    /// Reports a finding if the copy writes over its own source.
    void report_overlap() const;
    uint32_t parts(uint32_t threads) const override;
    Status execute(uint32_t part, uint32_t parts) override;
    /// Whether this pending task is sure to pass its checks, given that `first` has, and to copy all of its source.
    bool may_join(const MemcpyTask& first) const;
    /// Makes this task's copy, and those of the pending tasks from `next` on that can share its system call.
    Status copy_with_followers(Task* next);
};

/// The DMA context.
class Dma final : public Context, public doca_dma {
public:
    static Status create(Device& device, doca_dma*& dma);

    Status set_ordered(bool ordered);
    bool ordered() { return tasks().keeps_order; }

    TaskPool<MemcpyTask, doca_dma_task_memcpy> copies{*this};

private:
    explicit Dma(Device& device) : Context(device) {}
};

}  // namespace softdpu::dma
