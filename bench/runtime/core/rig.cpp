// SPDX-License-Identifier: Apache-2.0
#include "rig.hpp"

namespace softdpu::bench {

Rig::Rig(size_t buffers) {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_create_list(&list, &count));
    ok(doca_dev_open(list[0], &device));
    ok(doca_devinfo_destroy_list(list));
    defer([this] { doca_dev_close(device); });
    ok(doca_pe_create(&engine));
    defer([this] { doca_pe_destroy(engine); });
    mmap_ = map(memory_);
    ok(doca_buf_inventory_create(buffers, &inventory));
    ok(doca_buf_inventory_start(inventory));
    defer([this] { doca_buf_inventory_destroy(inventory); });
}

void Rig::clean_up() {
    for (; !clean_ups_.empty(); clean_ups_.pop_back()) clean_ups_.back()();
}

void Rig::drain() const {
    while (doca_pe_progress(engine) != 0) {
    }
}

void Rig::start(doca_ctx* context) {
    ok(doca_pe_connect_ctx(engine, context));
    ok(doca_ctx_start(context));
    defer([this, context] {
        if (doca_ctx_stop(context) == DOCA_ERROR_IN_PROGRESS) drain();
    });
}

doca_mmap* Rig::map(std::span<uint8_t> memory) {
    doca_mmap* mmap = nullptr;
    ok(doca_mmap_create(&mmap));
    defer([mmap] { doca_mmap_destroy(mmap); });
    ok(doca_mmap_set_memrange(mmap, memory.data(), memory.size()));
    ok(doca_mmap_add_dev(mmap, device));
    ok(doca_mmap_start(mmap));
    return mmap;
}

doca_buf* Rig::buffer(size_t place, size_t data_length) {
    uint8_t* head = &memory_[place * 2 * kCopySize];
    doca_buf* buf = nullptr;
    ok(doca_buf_inventory_buf_get_by_args(inventory, mmap_, head, 2 * kCopySize, head, data_length, &buf));
    return buf;
}

doca_dma* Rig::dma(uint32_t tasks) {
    doca_dma* made = nullptr;
    ok(doca_dma_create(device, &made));
    defer([made] { doca_dma_destroy(made); });
    const auto ignore = [](doca_dma_task_memcpy*, doca_data, doca_data) {};
    ok(doca_dma_task_memcpy_set_conf(made, ignore, ignore, tasks));
    start(doca_dma_as_ctx(made));
    return made;
}

doca_dma_task_memcpy* Rig::copy_task(doca_dma* dma, size_t filled) {
    doca_buf* source = buffer(0, kCopySize);
    doca_buf* destination = buffer(1, filled);
    doca_dma_task_memcpy* task = nullptr;
    ok(doca_dma_task_memcpy_alloc_init(dma, source, destination, {}, &task));
    defer([=] {
        doca_task_free(doca_dma_task_memcpy_as_task(task));
        doca_buf_dec_refcount(source, nullptr);
        doca_buf_dec_refcount(destination, nullptr);
    });
    return task;
}

Contender Rig::copier() {
    doca_dma_task_memcpy* copy = copy_task(dma(1));
    return [this, task = doca_dma_task_memcpy_as_task(copy),
            source = const_cast<doca_buf*>(doca_dma_task_memcpy_get_src(copy)),
            destination = doca_dma_task_memcpy_get_dst(copy)](size_t count) {
        for (; count > 0; --count) {
            ok(doca_buf_set_data(source, memory_, kCopySize));
            ok(doca_buf_set_data(destination, &memory_[2 * kCopySize], 0));
            ok(doca_task_submit(task));
            while (doca_pe_progress(engine) == 0) {
            }
            ok(doca_task_get_status(task));
        }
    };
}

doca_sync_event* Rig::sync_event(uint32_t waits) {
    doca_sync_event* event = nullptr;
    ok(doca_sync_event_create(&event));
    defer([event] { doca_sync_event_destroy(event); });
    ok(doca_sync_event_add_publisher_location_cpu(event, device));
    ok(doca_sync_event_add_subscriber_location_cpu(event, device));
    const auto free_task = [](doca_sync_event_task_wait_eq* task, doca_data, doca_data) {
        doca_task_free(doca_sync_event_task_wait_eq_as_doca_task(task));
    };
    ok(doca_sync_event_task_wait_eq_set_conf(event, free_task, free_task, waits));
    start(doca_sync_event_as_ctx(event));
    return event;
}

void Rig::wait_for(doca_sync_event* event, uint64_t value) {
    doca_sync_event_task_wait_eq* task = nullptr;
    ok(doca_sync_event_task_wait_eq_alloc_init(event, value, UINT64_MAX, {}, &task));
    ok(doca_task_submit(doca_sync_event_task_wait_eq_as_doca_task(task)));
}

doca_graph* Rig::graph(uint32_t instances) {
    doca_graph* made = nullptr;
    ok(doca_graph_create(engine, &made));
    defer([made] {
        doca_graph_stop(made);
        doca_graph_destroy(made);
    });
    const auto ignore = [](doca_graph_instance*, doca_data, doca_data) {};
    ok(doca_graph_set_conf(made, ignore, ignore, instances));
    return made;
}

}  // namespace softdpu::bench
