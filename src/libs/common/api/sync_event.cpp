// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/export_label.hpp"
#include "runtime/core/sync_event/event.hpp"
#include "runtime/core/sync_event/remote_net.hpp"
#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::sync_event;
using link::Atomic;

doca_error_t doca_sync_event_create(doca_sync_event** event) {
    return api(NON_NULL(event), [&] { *event = new Event; });
}

doca_error_t doca_sync_event_start(doca_sync_event* event) {
    return api(NON_NULL(event), [&] { return self(event).start_standalone(); });
}

doca_error_t doca_sync_event_stop(doca_sync_event* event) {
    return api(NON_NULL(event), [&] { return self(event).stop_standalone(); });
}

doca_ctx* doca_sync_event_as_ctx(doca_sync_event* event) {
    return api_value(NON_NULL(event),
                     [&] { return self(event).check_not_standalone() == DOCA_SUCCESS ? &self(event) : nullptr; });
}

doca_error_t doca_sync_event_destroy(doca_sync_event* event) {
    return api(NON_NULL(event), [&] { return self(event).stop_and_destroy(); });
}

doca_error_t doca_sync_event_add_publisher_location_cpu(doca_sync_event* event, doca_dev* dev) {
    return api(NON_NULL(event, dev),
               [&] { return self(event).add_location(Event::LocationRole::kPublisher, &self(dev)); });
}

doca_error_t doca_sync_event_add_publisher_location_remote_pci(doca_sync_event* event) {
    return api(NON_NULL(event), [&] { return self(event).add_location(Event::LocationRole::kPublisher, nullptr); });
}

doca_error_t doca_sync_event_add_subscriber_location_cpu(doca_sync_event* event, doca_dev* dev) {
    return api(NON_NULL(event, dev),
               [&] { return self(event).add_location(Event::LocationRole::kSubscriber, &self(dev)); });
}

doca_error_t doca_sync_event_add_subscriber_location_remote_pci(doca_sync_event* event) {
    return api(NON_NULL(event), [&] { return self(event).add_location(Event::LocationRole::kSubscriber, nullptr); });
}

doca_error_t doca_sync_event_set_addr(doca_sync_event* event, uint64_t* addr) {
    return api(NON_NULL(event, addr), [&] { return self(event).set_storage(addr); });
}

doca_error_t doca_sync_event_set_doca_buf(doca_sync_event* event, doca_buf* buf) {
    return api(NON_NULL(event, buf), [&] { return self(event).set_storage_buf(self(buf)); });
}

SOFTDPU_FLAG_SHIM(doca_sync_event_cap_is_export_to_remote_pci_supported, Cap::kSyncEventPci)

doca_error_t doca_sync_event_export_to_remote_pci(doca_sync_event* event, doca_dev* dev, const uint8_t** descriptor,
                                                  size_t* size) {
    return api(NON_NULL(event, dev, descriptor, size), [&] {
        link::Bytes bytes;
        SOFTDPU_TRY(self(event).export_pci(self(dev), bytes));
        *descriptor = bytes.data();
        *size = bytes.size();
        return DOCA_SUCCESS;
    });
}

SOFTDPU_FLAG_SHIM(doca_sync_event_cap_is_create_from_export_supported, Cap::kSyncEventPci)

doca_error_t doca_sync_event_create_from_export(doca_dev* dev, const uint8_t* descriptor, size_t size,
                                                doca_sync_event** event) {
    return api(NON_NULL(dev, descriptor, event),
               [&] { return Event::create_imported(self(dev), {descriptor, size}, *event); });
}

doca_error_t doca_sync_event_get(doca_sync_event* event, uint64_t* value) {
    return api(NON_NULL(event, value), [&] { return self(event).apply(Atomic::kLoad, 0, *value); });
}

doca_error_t doca_sync_event_update_set(doca_sync_event* event, uint64_t value) {
    return api(NON_NULL(event), [&] {
        uint64_t old = 0;
        return self(event).apply(Atomic::kSwap, value, old);
    });
}

doca_error_t doca_sync_event_update_add(doca_sync_event* event, uint64_t value, uint64_t* fetched) {
    return api(NON_NULL(event, fetched), [&] { return self(event).apply(Atomic::kAdd, value, *fetched); });
}

#define SOFTDPU_SYNC_WAIT(name, test)                                                                            \
    doca_error_t doca_sync_event_##name(doca_sync_event* event, uint64_t value, uint64_t mask) {                 \
        return api(NON_NULL(event), [&] { return self(event).wait({WaitCondition::Test::test, value, mask}); }); \
    }

SOFTDPU_SYNC_WAIT(wait_eq, kEqual)
SOFTDPU_SYNC_WAIT(wait_eq_yield, kEqual)
SOFTDPU_SYNC_WAIT(wait_neq, kNotEqual)
SOFTDPU_SYNC_WAIT(wait_neq_yield, kNotEqual)
SOFTDPU_SYNC_WAIT(wait_gt, kGreater)
SOFTDPU_SYNC_WAIT(wait_gt_yield, kGreater)

// The five task types have the same functions, under different names.
// clang-format off
#define SOFTDPU_SYNC_TASK(type, pool)                                                                                  \
    SOFTDPU_FLAG_SHIM(doca_sync_event_cap_task_##type##_is_supported, Cap::kSyncEventLocal)                            \
    doca_error_t doca_sync_event_task_##type##_set_conf(doca_sync_event* event,                                        \
            doca_sync_event_task_##type##_completion_cb_t on_success,                                                  \
            doca_sync_event_task_##type##_completion_cb_t on_error, uint32_t num_tasks) {                              \
        return api(NON_NULL(event, on_success, on_error),                                                              \
                   [&] { return self(event).pool.configure(on_success, on_error, num_tasks); });                       \
    }                                                                                                                  \
    doca_task* doca_sync_event_task_##type##_as_doca_task(doca_sync_event_task_##type* task) {                         \
        return api_value(NON_NULL(task), [&] { return &self(task); });                                                 \
    }

#define SOFTDPU_SYNC_FIELD(type, name, Type, member, ...)                                                              \
    Type doca_sync_event_task_##type##_get_##name(const doca_sync_event_task_##type* task) {                           \
        return api_value(NON_NULL(task), [&] { return self(task).member; });                                           \
    }                                                                                                                  \
    void doca_sync_event_task_##type##_set_##name(doca_sync_event_task_##type* task, Type value) {                     \
        change_task(NON_NULL(task __VA_OPT__(,) __VA_ARGS__), task, [&](auto& held) { held.member = value; });         \
    }

SOFTDPU_SYNC_TASK(get, gets)
SOFTDPU_SYNC_FIELD(get, ret_val_ptr, uint64_t*, old, value)
SOFTDPU_SYNC_TASK(notify_set, sets)
SOFTDPU_SYNC_FIELD(notify_set, set_val, uint64_t, operand)
SOFTDPU_SYNC_TASK(notify_add, additions)
SOFTDPU_SYNC_FIELD(notify_add, inc_val, uint64_t, operand)
SOFTDPU_SYNC_FIELD(notify_add, fetched_val_ptr, uint64_t*, old)
SOFTDPU_SYNC_TASK(wait_eq, equal_waits)
SOFTDPU_SYNC_FIELD(wait_eq, wait_val, uint64_t, condition.value)
SOFTDPU_SYNC_FIELD(wait_eq, mask, uint64_t, condition.mask)
SOFTDPU_SYNC_TASK(wait_neq, unequal_waits)
SOFTDPU_SYNC_FIELD(wait_neq, wait_val, uint64_t, condition.value)
SOFTDPU_SYNC_FIELD(wait_neq, mask, uint64_t, condition.mask)
// clang-format on

doca_error_t doca_sync_event_task_get_alloc_init(doca_sync_event* event, uint64_t* result, doca_data user_data,
                                                 doca_sync_event_task_get** task) {
    return api(NON_NULL(event, result, task), [&] {
        return self(event).gets.allocate(nullptr, nullptr, user_data, *task, [&](GetTask& made) { made.old = result; });
    });
}

doca_error_t doca_sync_event_task_notify_set_alloc_init(doca_sync_event* event, uint64_t value, doca_data user_data,
                                                        doca_sync_event_task_notify_set** task) {
    return api(NON_NULL(event, task), [&] {
        return self(event).sets.allocate(nullptr, nullptr, user_data, *task,
                                         [&](SetTask& made) { made.operand = value; });
    });
}

doca_error_t doca_sync_event_task_notify_add_alloc_init(doca_sync_event* event, uint64_t value, uint64_t* fetched,
                                                        doca_data user_data, doca_sync_event_task_notify_add** task) {
    return api(NON_NULL(event, task), [&] {
        return self(event).additions.allocate(nullptr, nullptr, user_data, *task, [&](AddTask& made) {
            made.operand = value;
            made.old = fetched;
        });
    });
}

doca_error_t doca_sync_event_task_wait_eq_alloc_init(doca_sync_event* event, uint64_t value, uint64_t mask,
                                                     doca_data user_data, doca_sync_event_task_wait_eq** task) {
    return api(NON_NULL(event, task), [&] {
        return self(event).equal_waits.allocate(nullptr, nullptr, user_data, *task, [&](WaitTask& made) {
            made.condition.value = value;
            made.condition.mask = mask;
        });
    });
}

doca_error_t doca_sync_event_task_wait_neq_alloc_init(doca_sync_event* event, uint64_t value, uint64_t mask,
                                                      doca_data user_data, doca_sync_event_task_wait_neq** task) {
    return api(NON_NULL(event, task), [&] {
        return self(event).unequal_waits.allocate(nullptr, nullptr, user_data, *task, [&](WaitTask& made) {
            made.condition.value = value;
            made.condition.mask = mask;
        });
    });
}

doca_error_t doca_sync_event_cap_is_export_to_dpa_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [] { return DOCA_ERROR_NOT_SUPPORTED; });
}

doca_error_t doca_sync_event_add_publisher_location_dpa(doca_sync_event* event, doca_dpa* /*dpa*/) {
    return api(NON_NULL(event), [] { return unsupported("sync events on the DPA"); });
}

doca_error_t doca_sync_event_add_subscriber_location_dpa(doca_sync_event* event, doca_dpa* /*dpa*/) {
    return api(NON_NULL(event), [] { return unsupported("sync events on the DPA"); });
}

doca_error_t doca_sync_event_get_dpa_handle(doca_sync_event* event, doca_dpa* /*dpa*/,
                                            doca_dpa_dev_sync_event_t* handle) {
    return api(NON_NULL(event, handle), [] { return unsupported("sync events on the DPA"); });
}

doca_error_t doca_sync_event_cap_remote_net_is_export_to_dpa_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [] { return DOCA_ERROR_NOT_SUPPORTED; });
}

doca_error_t doca_sync_event_remote_net_get_dpa_handle(doca_sync_event_remote_net* event, doca_dpa* /*dpa*/,
                                                       doca_dpa_dev_sync_event_remote_net_t* handle) {
    return api(NON_NULL(event, handle), [] { return unsupported("sync events on the DPA"); });
}

doca_error_t doca_sync_event_cap_is_export_to_gpu_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [] { return DOCA_ERROR_NOT_SUPPORTED; });
}

doca_error_t doca_sync_event_add_publisher_location_gpu(doca_sync_event* event, doca_gpu* /*gpu*/) {
    return api(NON_NULL(event), [] { return unsupported("sync events on a GPU"); });
}

doca_error_t doca_sync_event_add_subscriber_location_gpu(doca_sync_event* event, doca_gpu* /*gpu*/) {
    return api(NON_NULL(event), [] { return unsupported("sync events on a GPU"); });
}

doca_error_t doca_sync_event_get_gpu_handle(doca_sync_event* event, doca_gpu* /*gpu*/,
                                            doca_gpu_dev_sync_event_t** handle) {
    return api(NON_NULL(event, handle), [] { return unsupported("sync events on a GPU"); });
}

doca_error_t doca_sync_event_cap_remote_net_is_export_to_gpu_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [] { return DOCA_ERROR_NOT_SUPPORTED; });
}

doca_error_t doca_sync_event_remote_net_get_gpu_handle(doca_sync_event_remote_net* event, doca_gpu* /*gpu*/,
                                                       doca_gpu_dev_sync_event_remote_net_t* handle) {
    return api(NON_NULL(event, handle), [] { return unsupported("sync events on a GPU"); });
}

SOFTDPU_FLAG_SHIM(doca_sync_event_cap_is_export_to_remote_net_supported, Cap::kRdma)

doca_error_t doca_sync_event_add_publisher_location_remote_net(doca_sync_event* event) {
    return api(NON_NULL(event), [&] { return self(event).add_net_publisher(); });
}

doca_error_t doca_sync_event_export_to_remote_net(doca_sync_event* event, const uint8_t** descriptor, size_t* size) {
    return api(NON_NULL(event, descriptor, size), [&] {
        link::Bytes bytes;
        SOFTDPU_TRY(self(event).export_net(bytes));
        *descriptor = bytes.data();
        *size = bytes.size();
        return DOCA_SUCCESS;
    });
}

SOFTDPU_FLAG_SHIM(doca_sync_event_cap_remote_net_is_create_from_export_supported, Cap::kRdma)

doca_error_t doca_sync_event_remote_net_create_from_export(doca_dev* dev, const uint8_t* descriptor, size_t size,
                                                           doca_sync_event_remote_net** event) {
    return api(NON_NULL(dev, descriptor, event), [&] {
        SOFTDPU_TRY(self(dev).check_open());
        SOFTDPU_TRY(self(dev).require(Cap::kRdma));
        link::NetDescriptor decoded;
        std::unique_ptr<link::Import> word;
        SOFTDPU_TRY(decoded.decode(kSyncEventDescriptor, {descriptor, size}));
        SOFTDPU_TRY(link::Import::open(decoded.payload, word, &decoded.route));
        *event = new RemoteNetEvent{{}, std::move(word)};
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_sync_event_remote_net_destroy(doca_sync_event_remote_net* event) {
    return api(NON_NULL(event), [&] { delete &self(event); });
}
