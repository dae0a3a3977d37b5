// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/progress_engine.hpp"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <memory>

#include "runtime/diag/finding.hpp"

namespace softdpu {

ProgressEngine::~ProgressEngine() {
    while (pins_ != 0) ::sched_yield();
    mark_acquired(this);
}

/// A forked child gets new descriptors and has none of the other threads. The watched descriptors stay the parent's.
void ProgressEngine::reset_after_fork() {
    std::ignore = open();
    pins_ = 0;
    if (progressing_thread_ == &current_call) return;
    depth_ = 0;
    thread_inside_ = pthread_t{};
}

Status ProgressEngine::watch(int fd) {
    epoll_event interest{.events = EPOLLIN, .data = {}};
    return ::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, fd, &interest) == 0 ? DOCA_SUCCESS : fail_system("epoll_ctl");
}

void ProgressEngine::unwatch(int fd) { ::epoll_ctl(poller_.get(), EPOLL_CTL_DEL, fd, nullptr); }

Status ProgressEngine::check_unused() const {
    if (depth_ > 0) return fail(DOCA_ERROR_IN_USE, "the progress engine is running the callback that made this call");
    if (sources_.empty()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_IN_USE, "{} contexts or graphs still use the progress engine; destroy them first",
                sources_.size());
}

Status ProgressEngine::set_mode(uint32_t mode) {
    if (mode > DOCA_PE_EVENT_MODE_PROGRESS_ALL)
        return fail(DOCA_ERROR_INVALID_VALUE, "the event mode is {}; it must be 0 or 1", mode);
    mode_ = mode;
    return DOCA_SUCCESS;
}

size_t ProgressEngine::tasks_in_flight() const {
    size_t count = 0;
    for (const ProgressSource* source : sources_) count += source->tasks_in_flight();
    return count;
}

/// With the checks on, `progress_checked` has already reported this, and catches more cases.
[[gnu::cold, gnu::noinline]] void ProgressEngine::report_nesting() const {
    if (diag::checking()) return;
    const bool reentered = progressing_thread_ == &current_call;
    diag::report(reentered ? diag::Rule::kEngineReentered : diag::Rule::kEngineShared, {handle_of<doca_pe>(this)}, "{}",
                 reentered ? "a callback progresses the engine that is running it"
                           : "a thread progresses an engine while another is in doca_pe_progress on it");
}

bool ProgressEngine::progress() {
    if (depth_ > 0) [[unlikely]]
        report_nesting();
    progressing_thread_ = &current_call;
    const ScopedIncrement nesting(depth_);
    bool worked = false;
    // A callback may add or remove members, so the size is read again each time.
    for (size_t turns = sources_.size(); turns > 0 && !sources_.empty(); --turns) {
        if (next_ >= sources_.size()) next_ = 0;
        worked |= sources_[next_++]->step();
        if (worked && mode_ == DOCA_PE_EVENT_MODE_PROGRESS_SELECTIVE) break;
    }
    return worked;
}

bool ProgressEngine::check_thread() const {
    const pthread_t inside = thread_inside_;
    if (inside == pthread_t{} || inside == ::pthread_self()) return true;
    diag::report(diag::Rule::kEngineShared, {handle_of<doca_pe>(this)},
                 "thread {} uses a progress engine while another is in doca_pe_progress on it", ::gettid());
    return false;
}

bool ProgressEngine::progress_checked() {
    for (pthread_t inside{}; !thread_inside_.compare_exchange_strong(inside, ::pthread_self()); inside = {}) {
        if (inside != ::pthread_self()) {
            if (check_thread()) continue;
            return false;
        }
        diag::report(diag::Rule::kEngineReentered, {handle_of<doca_pe>(this)},
                     "a callback progresses the engine that is running it");
        return progress();
    }
    const auto leave = [](ProgressEngine* engine) {
        engine->last_progressed_.store(diag::Watchdog::now(), std::memory_order_relaxed);
        engine->thread_inside_.store({}, std::memory_order_release);
    };
    const std::unique_ptr<ProgressEngine, decltype(leave)> visit(this, leave);
    last_progressed_.store(diag::Watchdog::kBusy, std::memory_order_relaxed);
    return progress();
}

void ProgressEngine::request_notification() {
    if (mode_ == DOCA_PE_EVENT_MODE_PROGRESS_ALL) clear_notification();
    armed_ = true;
    bool has_work = false;
    for (ProgressSource* source : sources_) has_work |= source->arm();
    if (has_work) wake();
}

void ProgressEngine::clear_notification() {
    eventfd_t count = 0;
    ::eventfd_read(event_.get(), &count);
}

void ProgressEngine::signal() { ::eventfd_write(event_.get(), 1); }

}  // namespace softdpu
