// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_ctx.h>

#include <optional>
#include <vector>

#include "runtime/base/mortal.hpp"
#include "runtime/core/task/progress_engine.hpp"
#include "runtime/core/task/task_queue.hpp"
#include "runtime/device/device.hpp"

namespace softdpu {
class Context;
}
struct doca_ctx : softdpu::Handle<doca_ctx, softdpu::Context> {};

namespace softdpu {

/// The state machine that every library's context shares. A library derives from it and adds TaskPool members.
class Context : public doca_ctx, public Driven, public Mortal, public Quarantined {
public:
    explicit Context(Device& device) : device_(std::in_place, device) {}
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    virtual ~Context();

    bool has_device() const { return device_.has_value(); }
    Device& device() const { return **device_; }
    ProgressEngine* engine() const { return engine_; }
    TaskQueue& tasks() { return tasks_; }
    doca_ctx_states state() const { return state_; }
    bool running() const { return state_ == DOCA_CTX_STATE_RUNNING; }

    /// Whether this is a forked child's copy of a context that had peers. It is then idle for good, and destroying it
    /// only lets go of its engine and devices.
    bool inherited() const { return inherited_; }
    Status check_own() const;

    /// BAD_STATE in any other state.
    Status check_idle() const;
    Status check_running() const { return running() ? DOCA_SUCCESS : fail_state(DOCA_CTX_STATE_RUNNING); }

    Status connect(ProgressEngine& engine);
    Status start();
    Status stop();
    /// Deletes the context, if it is idle.
    Status destroy();
    /// The same, for a library whose refusal is not BAD_STATE.
    Status destroy_unless_busy(Status refusal);

    bool step() override;
    bool arm() override;
    size_t tasks_in_flight() const override { return tasks_.in_flight(); }

    // For the task engine.
    void add_pool(TaskPoolBase& pool) { pools_.push_back(&pool); }
    uint64_t queue_shares() const;
    /// Runs the task's callback, which may destroy the context.
    void call_back(const TaskPoolBase& pool, Task& task);
    void task_freed();
    /// Takes a starting or running context to STOPPING, which the program hears of in a later step.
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
    /// May refuse `doca_ctx_stop`.
    virtual Status check_stoppable() { return DOCA_SUCCESS; }
    /// The context leaves STARTING or RUNNING, and its waiting tasks have been abandoned.
    virtual void on_stop() {}
    /// A stopping context waits for this, and for its tasks to be freed.
    virtual bool drained() const { return true; }
    virtual void on_idle() {}
    /// Handles at most one event, unless the context is idle. A callback may destroy the context, so it comes last.
    virtual bool poll() { return false; }
    /// As `Driven::arm`, for `poll`. Use `wake`, or `ProgressEngine::watch`, for later events.
    virtual bool arm_events() { return false; }

    /// Asked in a forked child: whether the context holds anything that reaches beyond the process's own memory.
    virtual bool has_peers() const;
    /// If so, this follows. It must take no lock, and trust nothing that another thread may have been changing.
    virtual void on_inherited() {}

    void become_running() { state_ = DOCA_CTX_STATE_RUNNING; }
    /// Tells the program of the state, if it has changed, now and not in the next step. The callback may destroy the
    /// context.
    void report_state();

private:
    class Callback;

    void disown();
    void report_held_tasks();
    void begin_stopping();
    void become_idle();
    Status fail_state(doca_ctx_states needed) const;
    uint32_t allocated_tasks() const;
    bool can_become_idle() const { return state_ == DOCA_CTX_STATE_STOPPING && allocated_tasks() == 0 && drained(); }

    std::optional<Use<Device>> device_;
    ProgressEngine* engine_ = nullptr;
    doca_ctx_states state_ = DOCA_CTX_STATE_IDLE;
    doca_ctx_states reported_state_ = DOCA_CTX_STATE_IDLE;
    bool events_first_ = false;
    bool inherited_ = false;
    Callback* callback_ = nullptr;  // The innermost that is running.
    TaskQueue tasks_{*this};
    std::vector<TaskPoolBase*> pools_;
    Hook after_fork_{Moment::kForked, [this] { disown(); }};
};

}  // namespace softdpu
