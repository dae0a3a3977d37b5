// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_dma.h>
#include <doca_graph.h>
#include <doca_mmap.h>
#include <doca_pe.h>
#include <doca_sync_event.h>

#include "measure.hpp"

namespace softdpu::bench {

/// A device, an engine, and mapped memory with an inventory. It destroys all that it has made, in reverse order.
class Rig {
public:
    static constexpr size_t kCopySize = 64;

    explicit Rig(size_t buffers = 2);
    Rig(const Rig&) = delete;
    Rig& operator=(const Rig&) = delete;
    ~Rig() { clean_up(); }

    void defer(std::function<void()> step) { clean_ups_.push_back(std::move(step)); }
    void clean_up();
    void drain() const;
    /// Connects and starts the context, and defers its stop.
    void start(doca_ctx* context);

    doca_mmap* map(std::span<uint8_t> memory);
    /// A buffer with room for two copies, which holds `data_length` bytes. The caller releases it.
    doca_buf* buffer(size_t place, size_t data_length);
    doca_dma* dma(uint32_t tasks);
    /// Copies `kCopySize` bytes between two buffers of its own. The destination begins with `filled` bytes.
    doca_dma_task_memcpy* copy_task(doca_dma* dma, size_t filled = 0);
    /// One such copy at a time, with both buffers' data set each time.
    Contender copier();
    /// A running sync event. Its wait tasks free themselves.
    doca_sync_event* sync_event(uint32_t waits);
    static void wait_for(doca_sync_event* event, uint64_t value);
    doca_graph* graph(uint32_t instances = 1);

    doca_dev* device = nullptr;
    doca_pe* engine = nullptr;
    doca_buf_inventory* inventory = nullptr;

private:
    alignas(64) uint8_t memory_[4 * kCopySize]{};
    doca_mmap* mmap_ = nullptr;
    std::vector<std::function<void()>> clean_ups_;
};

void show_idle_cost(int rounds);
void show_growth(int rounds);

}  // namespace softdpu::bench
