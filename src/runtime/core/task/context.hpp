// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_ctx.h>

#include <optional>
#include <utility>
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
    explicit Context(Device& device) : ProgressSource(true), device_(std::in_place, device) {}
    virtual ~Context();

    bool has_device() const { return device_.has_value(); }
    Device& device() const { return **device_; }
    ProgressEngine* engine() const { return engine_; }
    TaskQueue& tasks() { return tasks_; }
    doca_ctx_states state() const { return state_; }
    bool running() const { return usually(state_ == DOCA_CTX_STATE_RUNNING); }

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

    bool step() final {
        if (usually(!has_events_) && running() && usually(reported_state_ == state_) && usually(tasks_.in_flight() > 0))
            return tasks_.step();
        // While there seem to be no events, several callbacks share one look for them.
        if (callbacks_before_poll_ > 0 && tasks_.has_direct_report() && reported_state_ == state_) {
            --callbacks_before_poll_;
            empty_steps_ = 0;
            return tasks_.step();
        }
        return step_events_and_state();
    }
    bool arm() override;
    size_t tasks_in_flight() const override { return tasks_.in_flight(); }

    // For the task engine.
    void add_pool(TaskPoolBase& pool) { pools_.push_back(&pool); }
    uint64_t queue_slots() const;
    /// Runs the task's callback, which may destroy the context.
    template <class Pool>
    void call_back(const Pool& pool, Task& task);
    void task_freed();
    /// Called at the end of a flush in which `TaskQueue::expect_more` has returned true.
    virtual void after_flush() {}
    /// Moves a starting or running context to STOPPING. The state callback comes in a later step.
    void stop_after_failure();
    /// Has the engine step this context again. Only for the thread that uses the context.
    void activate() { engine_->activate(*this); }
    /// `activate`, when there is work for that step: it also ends the program's sleep.
    void schedule() {
        activate();
        engine_->wake();
    }
    /// `schedule` for any thread.
    void wake() {
        engine_->rouse(*this);
        engine_->wake();
    }
    /// Call this after taking the wake-ups of events outside `poll`, as a refused submit may. Otherwise the engine, or
    /// a program that has requested a notification, would sleep through those events.
    void rearm_events() {
        activate();
        if (engine_->armed() && arm_events()) engine_->wake();
    }
    /// Wakes the context whenever `fd` is readable, until `ProgressEngine::unwatch`.
    Status watch(int fd) { return engine_->watch(fd, *this); }

    doca_data user_data{};
    doca_ctx_state_changed_callback_t on_state_changed = nullptr;

protected:
    /// For a context that learns its device later. Its `on_start` must fail until `set_device` was called.
    Context() : ProgressSource(true) {}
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
    /// A context that does not override it has no events, and is not asked again.
    virtual bool poll() { return has_events_ = false; }
    /// As `ProgressSource::arm`, for the events of `poll`. Later events must use `wake` or `watch`: the context may not
    /// be polled again until they do.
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

    bool step_events_and_state();
    bool poll_events();
    void rest(uint32_t empty_steps);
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
    uint32_t empty_steps_ = 0;  // In a row.
    int64_t quiet_since_ = 0;
    uint8_t callbacks_before_poll_ = 0;
    bool has_events_ = true;
    bool events_first_ = false;
    bool inherited_ = false;
    CallbackFrame* callback_ = nullptr;  // The innermost task callback that is running.
    TaskQueue tasks_{*this};
    std::vector<TaskPoolBase*> pools_;
    Hook after_fork_{ProcessEvent::kForked, [this] { mark_inherited(); }};
};

/// Tracks a running task callback, so that its caller learns whether it stopped or destroyed the context.
class Context::CallbackFrame {
public:
    explicit CallbackFrame(Context& of) : context(&of), outer(std::exchange(of.callback_, this)) {}
    CallbackFrame(const CallbackFrame&) = delete;
    CallbackFrame& operator=(const CallbackFrame&) = delete;
    ~CallbackFrame() {
        if (context != nullptr) context->callback_ = outer;
    }

    Context* context;  ///< Null once the context is destroyed.
    CallbackFrame* outer;
    bool has_stopped_context = false;
};

template <class Pool>
void Context::call_back(const Pool& pool, Task& task) {
    {
        const CallbackFrame callback(*this);
        pool.call_back(task, user_data);
        if (usually(!callback.has_stopped_context) || callback.context == nullptr || !can_become_idle()) return;
    }
    become_idle();
    report_state();
}

}  // namespace softdpu
