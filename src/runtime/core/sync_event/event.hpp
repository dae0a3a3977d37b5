// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>

#include "runtime/core/sync_event/local_value.hpp"
#include "runtime/core/sync_event/task.hpp"
#include "runtime/core/sync_event/wait_set.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"

struct doca_sync_event : softdpu::Handle<doca_sync_event, softdpu::sync_event::Event> {};

namespace softdpu::sync_event {

/// A sync event, which runs either standalone or as a context. Any thread may call `apply` and `wait`.
class Event final : public Context, public doca_sync_event {
public:
    enum class LocationRole : uint8_t { kPublisher, kSubscriber };

    static Status create_imported(Device& device, link::Bytes descriptor, doca_sync_event*& made);
    /// Stops the event if it is standalone, and deletes it, unless it is in use.
    Status stop_and_destroy();

    /// Without a device, the location is across PCI or the network.
    Status add_location(LocationRole role, Device* device);
    Status add_net_publisher();
    Status set_storage(void* address);
    Status set_storage_buf(const Buf& buf);

    Status start_standalone();
    Status stop_standalone();
    Status check_not_standalone() const;
    Status export_pci(const Device& device, link::Bytes& descriptor);
    Status export_net(link::Bytes& descriptor);

    Status apply(link::Atomic operation, uint64_t operand, uint64_t& old);
    Status wait(const WaitCondition& condition);

    // For the tasks.
    void begin_wait(WaitTask& task);
    void forget_wait(WaitTask& task) { waits_.remove(task); }
    /// Completes the wait tasks that `value` satisfies, or all of them if `status` is an error.
    void end_waits(Status status, uint64_t value);

    TaskPool<GetTask, doca_sync_event_task_get> gets{*this};
    TaskPool<SetTask, doca_sync_event_task_notify_set> sets{*this};
    TaskPool<AddTask, doca_sync_event_task_notify_add> additions{*this};
    TaskPool<WaitEqualTask, doca_sync_event_task_wait_eq> equal_waits{*this};
    TaskPool<WaitNotEqualTask, doca_sync_event_task_wait_neq> unequal_waits{*this};

private:
    Status on_start() override;
    Status check_stoppable() override;
    void on_idle() override;
    bool has_peers() const override { return value_ != nullptr || remote_ != nullptr; }
    void on_inherited() override;
    bool poll() override;
    bool arm_events() override { return !waits_.empty() && watch_->arm(); }

    Status check_configurable() const;
    Status check_started() const;
    Status open_value();
    void close_value();
    Status watch_for_tasks();
    /// Reads the value, and completes the waits that it satisfies. `new_wait` joins them, but does not see the history.
    void check_waits(WaitTask* new_wait = nullptr);

    bool has_publisher_ = false;
    bool has_subscriber_ = false;
    bool has_net_publisher_ = false;
    std::list<UseGuard<Device>> other_devices_;
    uint64_t own_value_ = 0;
    uint64_t* storage_ = &own_value_;
    bool storage_exportable_ = true;

    std::unique_ptr<EventValue> remote_;
    std::unique_ptr<LocalValue> local_;
    EventValue* value_ = nullptr;  // `remote_` or `local_`, while the event is started.
    bool standalone_ = false;
    std::vector<uint8_t> net_descriptor_;

    std::unique_ptr<ValueWatch> watch_;
    WaitSet waits_;

    // For blocking waits.
    Mutex mutex_;
    std::list<std::unique_ptr<ValueWatch>> spare_watches_ SOFTDPU_GUARDED_BY(mutex_);
    std::atomic<uint32_t> waiting_threads_{0};
};

}  // namespace softdpu::sync_event
