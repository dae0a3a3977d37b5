// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_ctx.h>

#include <optional>
#include <vector>

#include "runtime/base/weak_ref.hpp"
#include "runtime/core/task/progress_engine.hpp"
#include "runtime/core/task/task_queue.hpp"
#include "runtime/device/device.hpp"

namespace softdpu {
class Context;
}
struct doca_ctx : softdpu::Handle<doca_ctx, softdpu::Context> {};

namespace softdpu {

/// The state machine that every library's context shares. A library derives from it and adds TaskPool members.
class Context : public doca_ctx, public ProgressSource, public SupportsWeakRef, public Quarantined {
public:
    explicit Context(Device& device) : device_(std::in_place, device) {}
    virtual ~Context();

    bool has_device() const { return device_.has_value(); }
    Device& device() const { return **device_; }
    ProgressEngine* engine() const { return engine_; }
    TaskQueue& tasks() { return tasks_; }
    doca_ctx_states state() const { return state_; }
    bool running() const { return state_ == DOCA_CTX_STATE_RUNNING; }

    /// Whether this is a forked child's copy of a context that had peers. It then stays idle, and destroying it only
    /// releases its engine and devices.
    bool inherited() const { return inherited_; }
    /// BAD_STATE if the context is `inherited`.
    Status check_own() const;

    /// BAD_STATE in any other state.
    Status check_idle() const;
    Status check_running() const { return running() ? DOCA_SUCCESS : fail_state(DOCA_CTX_STATE_RUNNING); }

    Status connect(ProgressEngine& engine);
    Status start();
    Status stop();
    /// Deletes the context, if it is idle.
    Status destroy();
    /// As `destroy`, but fails with `refusal` in place of BAD_STATE.
    Status destroy_unless_busy(Status refusal);

    bool step() override;
    bool arm() override;
    size_t tasks_in_flight() const override { return tasks_.in_flight(); }

    // For the task engine.
    void add_pool(TaskPoolBase& pool) { pools_.push_back(&pool); }
    uint64_t queue_slots() const;
    /// Runs the task's callback, which may destroy the context.
    void call_back(const TaskPoolBase& pool, Task& task);
    void task_freed();
    /// Called at the end of a flush in which `TaskQueue::expect_more` has returned true.
    virtual void after_flush() {}
    /// Moves a starting or running context to STOPPING. The state callback comes in a later step.
    void stop_after_failure();
    void wake() { engine_->wake(); }

    doca_data user_data{};
    doca_ctx_state_changed_callback_t on_state_changed = nullptr;

protected:
    /// For a context that learns its device later. Its `on_start` must fail until `set_device` was called.
    Context() = default;
    void set_device(Device& device) { device_.emplace(device); }

    // For contexts that have peers or events.

    /// Whether start is refused unless a task type is configured.
    virtual bool needs_tasks() const { return true; }
    /// IN_PROGRESS makes the context STARTING, until `become_running` or `stop_after_failure`. An error leaves it idle.
    virtual Status on_start() { return DOCA_SUCCESS; }
    /// An error refuses `doca_ctx_stop`. Must change nothing.
    virtual Status check_stoppable() { return DOCA_SUCCESS; }
    /// Called by `doca_ctx_stop` before the tasks are cancelled: the last chance to complete them.
    virtual void before_stop() {}
    /// Called as the context leaves STARTING or RUNNING, after its waiting tasks are cancelled.
    virtual void on_stop() {}
    /// A stopping context becomes idle only once this is true and its tasks are freed.
    virtual bool drained() const { return true; }
    virtual void on_idle() {}
    /// Handles at most one event; not called while idle. Must touch nothing after a callback, which may destroy `this`.
    virtual bool poll() { return false; }
    /// As `ProgressSource::arm`, for the events of `poll`. Later events must use `wake` or `ProgressEngine::watch`.
    virtual bool arm_events() { return false; }

    /// Called in a forked child: whether the context holds anything beyond the process's own memory.
    virtual bool has_peers() const;
    /// Called if `has_peers`. It must take no lock, and trust nothing that another thread may have been changing.
    virtual void on_inherited() {}

    void become_running() { state_ = DOCA_CTX_STATE_RUNNING; }
    /// Runs the state callback now, if the state has changed, instead of in the next step. It may destroy the context.
    void report_state();

private:
    class CallbackFrame;

    void mark_inherited();
    void report_held_tasks();
    void begin_stopping();
    void become_idle();
    Status fail_state(doca_ctx_states needed) const;
    uint32_t allocated_tasks() const;
    bool can_become_idle() const { return state_ == DOCA_CTX_STATE_STOPPING && allocated_tasks() == 0 && drained(); }

    std::optional<UseGuard<Device>> device_;
    ProgressEngine* engine_ = nullptr;
    doca_ctx_states state_ = DOCA_CTX_STATE_IDLE;
    doca_ctx_states reported_state_ = DOCA_CTX_STATE_IDLE;
    bool events_first_ = false;
    bool inherited_ = false;
    CallbackFrame* callback_ = nullptr;  // The innermost task callback that is running.
    TaskQueue tasks_{*this};
    std::vector<TaskPoolBase*> pools_;
    Hook after_fork_{ProcessEvent::kForked, [this] { mark_inherited(); }};
};

}  // namespace softdpu
