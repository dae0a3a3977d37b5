// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/context.hpp"

#include <algorithm>
#include <utility>

#include "runtime/base/settings.hpp"
#include "runtime/core/task/task_checks.hpp"
#include "runtime/core/task/task_pool.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/diag/stack.hpp"
#include "runtime/diag/trace.hpp"
#include "runtime/link/progress/poller.hpp"

namespace softdpu {
namespace {

constexpr const char* kStateNames[] = {"IDLE", "STARTING", "RUNNING", "STOPPING"};

/// The context's name in traces and findings, such as "comch::Server". Renaming a context's class changes it.
std::string library_name(const Context& context) {
    const std::string name = diag::demangled(typeid(context).name());
    return name.substr(name.find("::") + 2);
}

}  // namespace

Context::~Context() {
    for (CallbackFrame* callback = callback_; callback != nullptr; callback = callback->outer)
        callback->context = nullptr;
    tasks_.drop_probe();
    if (engine_ != nullptr) engine_->remove(*this);
}

bool Context::has_peers() const {
    return state_ != DOCA_CTX_STATE_IDLE && (pools_.empty() || std::ranges::any_of(pools_, &TaskPoolBase::waits));
}

/// Runs in a forked child. A context with tasks on engine threads is also lost, since those threads do not survive.
void Context::mark_inherited() {
    if (inherited_ || (!has_peers() && !tasks_.uses_threads_now())) return;
    inherited_ = true;
    state_ = DOCA_CTX_STATE_IDLE;
    tasks_.forget();
    on_inherited();
}

Status Context::check_own() const {
    if (!inherited_) return DOCA_SUCCESS;
    diag::report(diag::Rule::kInheritedHandle, {handle_of<doca_ctx>(this)}, "a forked child used its parent's {}",
                 library_name(*this));
    return fail(DOCA_ERROR_BAD_STATE, "the context is the parent process's; create one after fork");
}

[[gnu::cold, gnu::noinline]] Status Context::fail_state(doca_ctx_states needed) const {
    SOFTDPU_TRY(check_own());
    if (state_ == DOCA_CTX_STATE_STOPPING) {
        return fail(DOCA_ERROR_BAD_STATE, "the context is STOPPING, with {} tasks still to be freed; it must be {}",
                    allocated_tasks(), kStateNames[needed]);
    }
    return fail(DOCA_ERROR_BAD_STATE, "the context is {}; it must be {}", kStateNames[state_], kStateNames[needed]);
}

Status Context::check_idle() const {
    return state_ == DOCA_CTX_STATE_IDLE ? DOCA_SUCCESS : fail_state(DOCA_CTX_STATE_IDLE);
}

uint32_t Context::allocated_tasks() const {
    uint32_t count = 0;
    for (const TaskPoolBase* pool : pools_) count += pool->allocated();
    return count;
}

uint64_t Context::queue_slots() const {
    uint64_t count = 0;
    for (const TaskPoolBase* pool : pools_) count += pool->queue_slots();
    return count;
}

Status Context::connect(ProgressEngine& engine) {
    SOFTDPU_TRY(check_idle());
    if (engine_ != nullptr)
        return fail(DOCA_ERROR_NOT_PERMITTED, "the context is already connected to a progress engine");
    engine.add(*this);
    engine_ = &engine;
    return DOCA_SUCCESS;
}

Status Context::start() {
    SOFTDPU_TRY(check_own());
    SOFTDPU_TRY(check_idle());
    if (engine_ == nullptr)
        return fail(DOCA_ERROR_NOT_CONNECTED, "the context has no progress engine; call doca_pe_connect_ctx first");
    if (needs_tasks() && std::ranges::none_of(pools_, &TaskPoolBase::configured)) {
        return fail(DOCA_ERROR_BAD_STATE, "no task type is configured; call a set_conf function first");
    }
    uint64_t threads = 0;
    SOFTDPU_TRY(settings::kThreads.read(threads));
    tasks_.prepare(static_cast<uint32_t>(threads));
    for (TaskPoolBase* pool : pools_) pool->fill();
    const Status status = on_start();
    if (status != DOCA_SUCCESS && status != DOCA_ERROR_IN_PROGRESS) return status;
    state_ = status == DOCA_SUCCESS ? DOCA_CTX_STATE_RUNNING : DOCA_CTX_STATE_STARTING;
    schedule();  // If the engine is already armed, it is not yet waiting on this context.
    report_state();
    return status;
}

Status Context::stop() {
    if (inherited_) return report_state(), DOCA_SUCCESS;
    if (state_ == DOCA_CTX_STATE_IDLE) return DOCA_SUCCESS;
    if (state_ != DOCA_CTX_STATE_STOPPING) {
        SOFTDPU_TRY(check_stoppable());
        before_stop();
        begin_stopping();
    }
    // A card counts a task as in flight until its callback returns.
    if (callback_ != nullptr) callback_->has_stopped_context = true;
    const bool done = callback_ == nullptr && can_become_idle();
    if (done) become_idle();
    if (!done && (tasks_.has_work() || arm_events())) schedule();
    report_state();
    return done ? DOCA_SUCCESS : DOCA_ERROR_IN_PROGRESS;
}

void Context::stop_after_failure() {
    if (state_ == DOCA_CTX_STATE_IDLE || state_ == DOCA_CTX_STATE_STOPPING) return;
    begin_stopping();
    schedule();
}

void Context::begin_stopping() {
    state_ = DOCA_CTX_STATE_STOPPING;
    activate();
    tasks_.cancel();
    on_stop();
}

void Context::become_idle() {
    state_ = DOCA_CTX_STATE_IDLE;
    on_idle();
}

void Context::report_held_tasks() {
    if (TaskChecks* checks = tasks_.checks()) return checks->destroying();
    if (state_ != DOCA_CTX_STATE_STOPPING || allocated_tasks() <= tasks_.in_flight()) return;
    diag::report(diag::Rule::kStuckStopping, {handle_of<doca_ctx>(this)},
                 "a context cannot leave STOPPING, because {} tasks have not been freed",
                 allocated_tasks() - tasks_.in_flight());
}

Status Context::destroy() {
    if (inherited_) {
        if (engine_ != nullptr) std::exchange(engine_, nullptr)->remove(*this);
        device_.reset();
        keep_forever(this);
        return DOCA_SUCCESS;
    }
    report_held_tasks();
    SOFTDPU_TRY(check_idle());
    delete this;
    return DOCA_SUCCESS;
}

Status Context::destroy_unless_busy(Status refusal) {
    if (state_ == DOCA_CTX_STATE_IDLE) return destroy();
    report_held_tasks();
    return fail(refusal, "the context is not idle, and has {} tasks; free them and call doca_ctx_stop",
                allocated_tasks());
}

void Context::task_freed() {
    if (can_become_idle()) schedule();
}

[[gnu::noinline]] void Context::report_state() {
    const doca_ctx_states previous = std::exchange(reported_state_, state_);
    if (previous == state_) return;
    if (api_observer() != nullptr) {
        diag::trace_instant(
            "state", fmt::format("{} {}", library_name(*this), kStateNames[state_]),
            fmt::format(R"("context":"{}","from":"{}")", handle_of<doca_ctx>(this), kStateNames[previous]));
    }
    if (on_state_changed != nullptr) on_state_changed(user_data, this, previous, state_);
}

bool Context::step_events_and_state() {
    if (state_ == reported_state_) {
        if (state_ == DOCA_CTX_STATE_IDLE) return engine_->deactivate(*this), false;
        if (!can_become_idle()) {
            // Tasks and events take turns to go first, so that a stream of either cannot starve the other.
            events_first_ = !events_first_;
            const uint32_t empty_steps = std::exchange(empty_steps_, 0);
            if (events_first_ ? poll_events() || tasks_.step() : tasks_.step() || poll_events()) return true;
            rest(empty_steps + 1);
            return false;
        }
        become_idle();
    }
    report_state();
    return true;
}

inline bool Context::poll_events() {
    constexpr uint8_t kCallbacksBetweenEmptyPolls = 15;
    callbacks_before_poll_ = 0;
    if (poll()) return true;
    callbacks_before_poll_ = kCallbacksBetweenEmptyPolls;
    return false;
}

/// Called after a step that found nothing. Takes the context off the engine's round, unless polling it is cheaper.
void Context::rest(uint32_t empty_steps) {
    // Waking a context that has events takes microseconds, and polling a few such contexts takes nanoseconds.
    constexpr size_t kMostAlwaysPolled = 8;
    constexpr int64_t kQuietMilliseconds = 10;
    constexpr uint32_t kStepsPerClockRead = 16;
    if (!running() || reported_state_ != state_) return;
    if (!has_events_) {
        if (tasks_.in_flight() == 0) engine_->deactivate(*this);
        return;
    }
    if (engine_->source_count() <= kMostAlwaysPolled) return;
    empty_steps_ = empty_steps;
    if (empty_steps % kStepsPerClockRead != 0) return;
    const int64_t now = link::coarse_milliseconds();
    if (empty_steps == kStepsPerClockRead) quiet_since_ = now;
    if (now - quiet_since_ >= kQuietMilliseconds && !tasks_.uses_threads_now() && !arm()) engine_->put_to_sleep(*this);
}

bool Context::arm() {
    if (state_ != reported_state_ || can_become_idle() || tasks_.has_work()) return true;
    return state_ != DOCA_CTX_STATE_IDLE && arm_events();
}

}  // namespace softdpu
