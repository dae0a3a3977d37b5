// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_pe.h>
#include <pthread.h>

#include <atomic>
#include <vector>

#include "runtime/base/api.hpp"
#include "runtime/base/branch_hint.hpp"
#include "runtime/base/instrumentation.hpp"
#include "runtime/base/intrusive_queue.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/private_descriptor.hpp"
#include "runtime/diag/watchdog.hpp"

namespace softdpu {
class ProgressEngine;
}
struct doca_pe : softdpu::Handle<doca_pe, softdpu::ProgressEngine> {};

namespace softdpu {

/// Adds 1 to a counter for a scope.
template <class Counter>
class ScopedIncrement {
public:
    explicit ScopedIncrement(Counter& count) : count_(count) { ++count_; }
    ScopedIncrement(const ScopedIncrement&) = delete;
    ScopedIncrement& operator=(const ScopedIncrement&) = delete;
    ~ScopedIncrement() { --count_; }

private:
    Counter& count_;
};

/// What a progress engine drives: a context or a graph. The engine steps only those that are active.
class ProgressSource : public QueueLinks<ProgressSource> {
public:
    /// Takes one step, and returns false if there was none. Must touch nothing after a callback, which may destroy it.
    virtual bool step() = 0;
    /// Called before the engine sleeps. Returns whether there is work already; later work must wake the engine.
    virtual bool arm() = 0;
    /// Must not change unless the source is active.
    virtual size_t tasks_in_flight() const = 0;
    bool is_context() const { return is_context_; }

protected:
    explicit ProgressSource(bool is_context) : is_context_(is_context) {}
    ~ProgressSource() = default;

private:
    friend class ProgressEngine;
    enum class Activity : uint8_t { kIdle, kActive, kAsleep };

    bool is_context_;
    Activity activity_ = Activity::kIdle;
    std::atomic<bool> roused_{false};  // Whether it is in the engine's `roused_` stack.
    uint32_t slot_ = 0;
    size_t tasks_asleep_ = 0;
    ProgressSource* next_roused_ = nullptr;
};

/// Steps its active contexts and graphs in turn, and owns the descriptor on which a program sleeps.
class ProgressEngine : public doca_pe, public Quarantined {
public:
    /// Lets another thread call `wake` while the engine's own thread may be destroying it.
    class Pin {
    public:
        explicit Pin(ProgressEngine& engine) : engine_(engine) { ++engine_.pins_; }
        Pin(const Pin&) = delete;
        Pin& operator=(const Pin&) = delete;
        ~Pin() {
            mark_released(&engine_);
            --engine_.pins_;
        }
        ProgressEngine* operator->() const { return &engine_; }

    private:
        ProgressEngine& engine_;
    };

    ~ProgressEngine();

    Status open() { return watch_slot(event_.get(), kNoSlot); }
    Status check_unused() const;
    Status set_mode(uint32_t mode);

    /// The source begins idle.
    void add(ProgressSource& source);
    /// No other thread may rouse the source any more.
    void remove(ProgressSource& source);
    size_t source_count() const { return sources_.size() - free_slots_.size(); }
    size_t tasks_in_flight() const;

    void activate(ProgressSource& source) {
        if (seldom(source.activity_ != ProgressSource::Activity::kActive)) enlist(source);
    }
    /// `activate` for any thread. It takes effect in the next progress call.
    void rouse(ProgressSource& source);
    /// For a source that has no tasks and no events. It is not stepped until it is activated or roused.
    void deactivate(ProgressSource& source);
    /// The same for a source that has just armed itself. A descriptor that it watches also activates it.
    void put_to_sleep(ProgressSource& source);

    /// A caller that names the class Context as `Usual` saves a virtual call when one context is active.
    template <class Usual = ProgressSource>
    bool progress() {
        if (depth_ > 0) [[unlikely]]
            report_nesting();
        progressing_thread_ = &current_call;
        const ScopedIncrement nesting(depth_);
        if (sleeper_count_ > 0 || roused_.load(std::memory_order_relaxed) != nullptr) [[unlikely]]
            activate_woken();
        if (usually(active_count_ == 1) && usually(active_.front()->is_context()))
            return static_cast<Usual*>(active_.front())->step();
        return step_in_turn();
    }
    /// `progress` under SOFTDPU_CHECK. It does nothing while another thread is inside.
    bool progress_checked();
    /// Returns false, and reports a finding, if another thread is inside `progress_checked`.
    bool check_thread() const;
    const diag::Watchdog::Heartbeat& last_progressed() const { return last_progressed_; }
    bool in_callback() const { return depth_ > 0; }

    int handle() const { return poller_.get(); }
    /// Makes the handle readable whenever `fd` is, and activates the source, until `unwatch`.
    Status watch(int fd, const ProgressSource& source) { return watch_slot(fd, source.slot_); }
    void unwatch(int fd);
    void request_notification();
    void clear_notification();
    /// Whether a notification was requested, and `wake` has not been called since.
    bool armed() const { return armed_; }
    /// Makes the handle readable, if a notification was requested. Any thread may call this.
    void wake() {
        if (seldom(armed_) && armed_.exchange(false)) signal();
    }

private:
    static constexpr uint32_t kNoSlot = UINT32_MAX;

    Status watch_slot(int fd, uint32_t slot);
    void enlist(ProgressSource& source);
    bool step_in_turn();
    void activate_all();
    void activate_woken();
    void activate_roused();
    void activate_readable();
    void signal();
    void report_nesting() const;
    void reset_after_fork();

    IntrusiveQueue<ProgressSource> active_;  // The front is stepped next.
    uint32_t active_count_ = 0;
    uint32_t sleeper_count_ = 0;
    std::atomic<ProgressSource*> roused_{nullptr};
    // The kernel names a source by its slot, since it may report a descriptor that outlives the source in a child.
    std::vector<ProgressSource*> sources_;
    std::vector<uint32_t> free_slots_;
    size_t tasks_asleep_ = 0;
    uint32_t calls_until_poll_ = 0;
    int64_t polled_at_ = 0;
    bool forked_ = false;  // Until `activate_all`.
    uint32_t depth_ = 0;
    uint32_t mode_ = DOCA_PE_EVENT_MODE_PROGRESS_SELECTIVE;
    const void* progressing_thread_ = nullptr;
    PrivateDescriptor poller_ = PrivateDescriptor::make_epoll();
    PrivateDescriptor event_ = PrivateDescriptor::make_event();
    std::atomic<bool> armed_{false};
    std::atomic<uint32_t> pins_{0};
    std::atomic<pthread_t> thread_inside_{};
    diag::Watchdog::Heartbeat last_progressed_{0};
    Hook after_fork_{ProcessEvent::kForked, [this] { reset_after_fork(); }};
};

}  // namespace softdpu
