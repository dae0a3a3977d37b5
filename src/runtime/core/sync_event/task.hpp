// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_sync_event.h>

#include "runtime/core/sync_event/value.hpp"
#include "runtime/core/task/task.hpp"

namespace softdpu::sync_event {
class Event;
class GetTask;
class SetTask;
class AddTask;
class WaitEqualTask;
class WaitNotEqualTask;
}  // namespace softdpu::sync_event

struct doca_sync_event_task_get : softdpu::Handle<doca_sync_event_task_get, softdpu::sync_event::GetTask> {};
struct doca_sync_event_task_notify_set
    : softdpu::Handle<doca_sync_event_task_notify_set, softdpu::sync_event::SetTask> {};
struct doca_sync_event_task_notify_add
    : softdpu::Handle<doca_sync_event_task_notify_add, softdpu::sync_event::AddTask> {};
struct doca_sync_event_task_wait_eq
    : softdpu::Handle<doca_sync_event_task_wait_eq, softdpu::sync_event::WaitEqualTask> {};
struct doca_sync_event_task_wait_neq
    : softdpu::Handle<doca_sync_event_task_wait_neq, softdpu::sync_event::WaitNotEqualTask> {};

namespace softdpu::sync_event {

/// Every sync event task executes as it is flushed, so that they all take effect in the order of submission.
constexpr TaskKind kind_named(const char* name) {
    return {.name = name, .supported = Cap::kSyncEventLocal, .max_list_length = {}, .waits = true};
}

/// One atomic operation on the value.
class AtomicTask : public Task {
public:
    uint64_t operand = 0;
    /// Receives the previous value, unless it is null.
    uint64_t* old = nullptr;

protected:
    explicit AtomicTask(link::Atomic operation) : operation_(operation) {}

private:
    Status validate() override { return DOCA_SUCCESS; }
    Status execute(uint32_t part, uint32_t parts) override;

    link::Atomic operation_;
};

/// Completes when the value satisfies `condition`.
class WaitTask : public Task, public QueueLinks<WaitTask> {
public:
    WaitCondition condition;
    /// Its place in the order in which its WaitSet took tasks in.
    uint64_t serial = 0;

protected:
    explicit WaitTask(WaitCondition::Test test) : condition{test} {}

private:
    Status validate() override;
    Status execute(uint32_t part, uint32_t parts) override;
    void on_cancel() override;
};

class GetTask final : public AtomicTask, public doca_sync_event_task_get {
public:
    static constexpr TaskKind kKind = kind_named("sync_event.get");
    GetTask() : AtomicTask(link::Atomic::kLoad) {}
};

class SetTask final : public AtomicTask, public doca_sync_event_task_notify_set {
public:
    static constexpr TaskKind kKind = kind_named("sync_event.notify_set");
    SetTask() : AtomicTask(link::Atomic::kSwap) {}
};

class AddTask final : public AtomicTask, public doca_sync_event_task_notify_add {
public:
    static constexpr TaskKind kKind = kind_named("sync_event.notify_add");
    AddTask() : AtomicTask(link::Atomic::kAdd) {}
};

class WaitEqualTask final : public WaitTask, public doca_sync_event_task_wait_eq {
public:
    static constexpr TaskKind kKind = kind_named("sync_event.wait_eq");
    WaitEqualTask() : WaitTask(WaitCondition::Test::kEqual) {}
};

class WaitNotEqualTask final : public WaitTask, public doca_sync_event_task_wait_neq {
public:
    static constexpr TaskKind kKind = kind_named("sync_event.wait_neq");
    WaitNotEqualTask() : WaitTask(WaitCondition::Test::kNotEqual) {}
};

}  // namespace softdpu::sync_event
