// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_dma.h>
#include <doca_mmap.h>
#include <doca_pe.h>

#include <memory>

#include "window.hpp"

namespace softdpu::bench {

/// A device and a running DMA context. What it makes lasts until the process ends.
class Copier {
public:
    Copier() {
        doca_devinfo** list = nullptr;
        uint32_t count = 0;
        ok(doca_devinfo_create_list(&list, &count));
        ok(doca_dev_open(list[0], &device_));
        ok(doca_devinfo_destroy_list(list));
        ok(doca_pe_create(&engine_));
        ok(doca_buf_inventory_create(size_t{2} * kMaxTasks, &inventory_));
        ok(doca_buf_inventory_start(inventory_));
        ok(doca_dma_create(device_, &dma_));
        ok(doca_dma_task_memcpy_set_conf(dma_, Window::callback, Window::callback, kMaxTasks));
        ok(doca_pe_connect_ctx(engine_, doca_dma_as_ctx(dma_)));
        ok(doca_ctx_start(doca_dma_as_ctx(dma_)));
    }

    doca_dev* device() const { return device_; }
    doca_pe* engine() const { return engine_; }
    doca_buf_inventory* inventory() const { return inventory_; }
    doca_dma* dma() const { return dma_; }

    void run(doca_task* task) const {
        ok(doca_task_submit(task));
        while (doca_pe_progress(engine_) == 0) {
        }
        ok(doca_task_get_status(task));
    }

    doca_mmap* map(std::span<uint8_t> memory,
                   uint32_t permissions = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE) const {
        doca_mmap* mmap = nullptr;
        ok(doca_mmap_create(&mmap));
        ok(doca_mmap_set_memrange(mmap, memory.data(), memory.size()));
        ok(doca_mmap_set_permissions(mmap, permissions));
        ok(doca_mmap_add_dev(mmap, device_));
        ok(doca_mmap_start(mmap));
        return mmap;
    }

    /// A full source and an empty destination for copy `index` of the shape.
    std::pair<doca_buf*, doca_buf*> operands(doca_mmap* from, doca_mmap* to, Shape shape, size_t index) const {
        const size_t at = index * shape.stride;
        std::pair<doca_buf*, doca_buf*> made;
        ok(doca_buf_inventory_buf_get_by_data(inventory_, from, start_of(from) + at, shape.size, &made.first));
        ok(doca_buf_inventory_buf_get_by_addr(inventory_, to, start_of(to) + at, shape.size, &made.second));
        return made;
    }

    /// Makes the copies of the shape from one map to another, from submit to callback.
    Contender contender(doca_mmap* from, doca_mmap* to, Shape shape) const {
        const auto window = std::make_shared<Window>(engine_);
        for (size_t i = 0; i < shape.depth; ++i) {
            const auto [source, destination] = operands(from, to, shape, i);
            doca_dma_task_memcpy* copy = nullptr;
            ok(doca_dma_task_memcpy_alloc_init(dma_, source, destination, {}, &copy));
            window->add(doca_dma_task_memcpy_as_task(copy), destination);
        }
        return [window](size_t count) { window->run(count); };
    }

    static uint8_t* start_of(const doca_mmap* mmap) {
        void* address = nullptr;
        size_t length = 0;
        ok(doca_mmap_get_memrange(mmap, &address, &length));
        return static_cast<uint8_t*>(address);
    }

private:
    static constexpr uint32_t kMaxTasks = 8192;

    doca_dev* device_ = nullptr;
    doca_pe* engine_ = nullptr;
    doca_buf_inventory* inventory_ = nullptr;
    doca_dma* dma_ = nullptr;
};

}  // namespace softdpu::bench
