// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/progress_engine.hpp"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <memory>

#include "runtime/diag/finding.hpp"
#include "runtime/link/progress/poller.hpp"

namespace softdpu {

ProgressEngine::~ProgressEngine() {
    while (pins_ != 0) ::sched_yield();
    mark_acquired(this);
}

/// A forked child gets new descriptors and has none of the other threads. The watched descriptors stay the parent's.
void ProgressEngine::reset_after_fork() {
    std::ignore = open();
    pins_ = 0;
    forked_ = true;
    ++sleeper_count_;  // So that the next progress call looks at `forked_`.
    if (progressing_thread_ == &current_call) return;
    depth_ = 0;
    thread_inside_ = pthread_t{};
}

Status ProgressEngine::watch_slot(int fd, uint32_t slot) {
    epoll_event interest{.events = EPOLLIN, .data = {.u32 = slot}};
    return ::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, fd, &interest) == 0 ? DOCA_SUCCESS : fail_system("epoll_ctl");
}

void ProgressEngine::unwatch(int fd) { ::epoll_ctl(poller_.get(), EPOLL_CTL_DEL, fd, nullptr); }

Status ProgressEngine::check_unused() const {
    if (depth_ > 0) return fail(DOCA_ERROR_IN_USE, "the progress engine is running the callback that made this call");
    if (source_count() == 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_IN_USE, "{} contexts or graphs still use the progress engine; destroy them first",
                source_count());
}

Status ProgressEngine::set_mode(uint32_t mode) {
    if (mode > DOCA_PE_EVENT_MODE_PROGRESS_ALL)
        return fail(DOCA_ERROR_INVALID_VALUE, "the event mode is {}; it must be 0 or 1", mode);
    mode_ = mode;
    return DOCA_SUCCESS;
}

void ProgressEngine::add(ProgressSource& source) {
    if (forked_) activate_all();
    if (free_slots_.empty()) {
        sources_.push_back(nullptr);
        free_slots_.reserve(sources_.capacity());  // So that `remove` cannot fail.
        free_slots_.push_back(static_cast<uint32_t>(sources_.size() - 1));
    }
    source.slot_ = free_slots_.back();
    free_slots_.pop_back();
    sources_[source.slot_] = &source;
}

void ProgressEngine::remove(ProgressSource& source) {
    forked_ ? activate_all() : activate_roused();
    deactivate(source);
    sources_[source.slot_] = nullptr;
    free_slots_.push_back(source.slot_);
}

size_t ProgressEngine::tasks_in_flight() const {
    size_t count = 0;
    if (forked_) {
        for (const ProgressSource* source : sources_) count += source != nullptr ? source->tasks_in_flight() : 0;
        return count;
    }
    for (const ProgressSource* source = active_.front(); source != nullptr; source = source->queue_next)
        count += source->tasks_in_flight();
    return count + tasks_asleep_;
}

[[gnu::noinline]] void ProgressEngine::enlist(ProgressSource& source) {
    if (forked_) return activate_all();
    if (std::exchange(source.activity_, ProgressSource::Activity::kActive) == ProgressSource::Activity::kAsleep) {
        --sleeper_count_;
        tasks_asleep_ -= source.tasks_asleep_;
    }
    active_.push(source);
    ++active_count_;
}

void ProgressEngine::deactivate(ProgressSource& source) {
    activate(source);  // A nested progress call may have been here first.
    source.activity_ = ProgressSource::Activity::kIdle;
    active_.remove(source);
    --active_count_;
}

void ProgressEngine::put_to_sleep(ProgressSource& source) {
    deactivate(source);
    source.activity_ = ProgressSource::Activity::kAsleep;
    source.tasks_asleep_ = source.tasks_in_flight();
    tasks_asleep_ += source.tasks_asleep_;
    ++sleeper_count_;
}

void ProgressEngine::rouse(ProgressSource& source) {
    if (source.roused_.exchange(true)) return;
    source.next_roused_ = roused_;
    while (!roused_.compare_exchange_weak(source.next_roused_, &source)) {
    }
}

/// At a forked child's first use of the engine. Another thread may have been changing the lists, and contexts that the
/// fork has made idle have yet to report that.
[[gnu::cold]] void ProgressEngine::activate_all() {
    forked_ = false;
    active_ = {};
    tasks_asleep_ = active_count_ = sleeper_count_ = 0;
    roused_ = nullptr;
    for (ProgressSource* source : sources_) {
        if (source == nullptr) continue;
        source->roused_ = false;
        source->activity_ = ProgressSource::Activity::kIdle;
        enlist(*source);
    }
}

void ProgressEngine::activate_roused() {
    if (roused_ == nullptr) return;
    for (ProgressSource* next = roused_.exchange(nullptr); next != nullptr;) {
        ProgressSource& source = *std::exchange(next, next->next_roused_);
        source.roused_.exchange(false);  // Acquires what a thread wrote before it found the source roused already.
        activate(source);
    }
}

void ProgressEngine::activate_readable() {
    epoll_event events[64];
    // The descriptors stay readable until their sources step, and the kernel reports them in rotation.
    for (size_t left = source_count() / std::size(events) + 1; left > 0; --left) {
        const int count = ::epoll_wait(poller_.get(), events, std::size(events), 0);
        for (int i = 0; i < count; ++i) {
            const uint32_t slot = events[i].data.u32;
            if (slot != kNoSlot && sources_[slot] != nullptr) activate(*sources_[slot]);
        }
        if (count < static_cast<int>(std::size(events))) break;
    }
}

void ProgressEngine::activate_woken() {
    // Asking the kernel costs as much as a dozen small tasks, so a busy engine asks seldom, but at every clock tick.
    constexpr uint32_t kCallsPerPoll = 512;
    forked_ ? activate_all() : activate_roused();
    if (sleeper_count_ == 0) return;
    const int64_t now = link::coarse_milliseconds();
    if (active_count_ > 0 && now == polled_at_ && calls_until_poll_-- > 0) return;
    polled_at_ = now;
    calls_until_poll_ = kCallsPerPoll;
    activate_readable();
}

/// With the checks on, `progress_checked` has already reported this, and catches more cases.
[[gnu::cold, gnu::noinline]] void ProgressEngine::report_nesting() const {
    if (diag::checking()) return;
    const bool reentered = progressing_thread_ == &current_call;
    diag::report(reentered ? diag::Rule::kEngineReentered : diag::Rule::kEngineShared, {handle_of<doca_pe>(this)}, "{}",
                 reentered ? "a callback progresses the engine that is running it"
                           : "a thread progresses an engine while another is in doca_pe_progress on it");
}

bool ProgressEngine::step_in_turn() {
    bool worked = false;
    // A callback may add or remove sources.
    for (uint32_t turns = active_count_; turns > 0 && !active_.empty(); --turns) {
        ProgressSource& source = active_.pop();
        active_.push(source);
        worked |= source.step();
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
    forked_ ? activate_all() : activate_roused();
    calls_until_poll_ = 0;  // A sleeper's descriptor may be what ends the program's sleep.
    bool has_work = false;
    for (ProgressSource* source = active_.front(); source != nullptr; source = source->queue_next)
        has_work |= source->arm();
    if (has_work) wake();
}

void ProgressEngine::clear_notification() {
    eventfd_t count = 0;
    ::eventfd_read(event_.get(), &count);
}

[[gnu::noinline]] void ProgressEngine::signal() { ::eventfd_write(event_.get(), 1); }

}  // namespace softdpu
