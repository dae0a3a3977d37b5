// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/dma/task.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::dma {
class Dma;
}
struct doca_dma : softdpu::Handle<doca_dma, softdpu::dma::Dma> {};

namespace softdpu::dma {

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
