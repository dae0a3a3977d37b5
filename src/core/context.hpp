// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_ctx.h>

#include <vector>

#include "base/mortal.hpp"
#include "core/progress_engine.hpp"
#include "core/task_queue.hpp"
#include "device/device.hpp"

namespace softdpu {
class Context;
}
struct doca_ctx : softdpu::Handle<softdpu::Context> {};

namespace softdpu {

/// The state machine that every library's context shares. A library derives from it and adds TaskPool members.
class Context : public doca_ctx, public Driven, public Mortal {
public:
    explicit Context(Device& device) : device_(device) {}
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    virtual ~Context();

    Device& device() const { return *device_; }
    ProgressEngine* engine() const { return engine_; }
    TaskQueue& tasks() { return tasks_; }
    doca_ctx_states state() const { return state_; }
    bool running() const { return state_ == DOCA_CTX_STATE_RUNNING; }

    /// BAD_STATE in any other state.
    Status check_idle() const;
    Status check_running() const { return running() ? DOCA_SUCCESS : fail_state(DOCA_CTX_STATE_RUNNING); }

    Status connect(ProgressEngine& engine);
    Status start();
    Status stop();
    /// Deletes the context, if it is idle.
    Status destroy();

    bool step() override;
    bool arm() override;
    size_t tasks_in_flight() const override { return tasks_.in_flight(); }

    // For the task engine.
    void add_pool(TaskPoolBase& pool) { pools_.push_back(&pool); }
    void task_freed();
    void stop_after_failure();
    void wake() { engine_->wake(); }

    doca_data user_data{};
    doca_ctx_state_changed_callback_t on_state_changed = nullptr;

private:
    Status fail_state(doca_ctx_states needed) const;
    uint32_t allocated_tasks() const;
    bool can_become_idle() const { return state_ == DOCA_CTX_STATE_STOPPING && allocated_tasks() == 0; }
    /// Tells the program of the state, if it has changed. The callback may destroy the context.
    void report_state();

    Use<Device> device_;
    ProgressEngine* engine_ = nullptr;
    doca_ctx_states state_ = DOCA_CTX_STATE_IDLE;
    doca_ctx_states reported_state_ = DOCA_CTX_STATE_IDLE;
    TaskQueue tasks_{*this};
    std::vector<TaskPoolBase*> pools_;
};

}  // namespace softdpu
