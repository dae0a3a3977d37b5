// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_pe.h>
#include <pthread.h>

#include <atomic>
#include <vector>

#include "runtime/base/api.hpp"
#include "runtime/base/instrumentation.hpp"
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

/// What a progress engine drives: a context or a graph.
class ProgressSource {
public:
    /// Takes one step, and returns false if there was none. Must touch nothing after a callback, which may destroy it.
    virtual bool step() = 0;
    /// Called before the engine sleeps. Returns whether there is work already; later work must wake the engine.
    virtual bool arm() = 0;
    virtual size_t tasks_in_flight() const = 0;

protected:
    ~ProgressSource() = default;
};

/// Steps its contexts and graphs in turn, and owns the descriptor on which a program sleeps.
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

    Status open() { return watch(event_.get()); }
    Status check_unused() const;
    Status set_mode(uint32_t mode);

    void add(ProgressSource& source) { sources_.push_back(&source); }
    void remove(ProgressSource& source) { std::erase(sources_, &source); }
    size_t tasks_in_flight() const;

    bool progress();
    /// `progress` under SOFTDPU_CHECK. It does nothing while another thread is inside.
    bool progress_checked();
    /// Returns false, and reports a finding, if another thread is inside `progress_checked`.
    bool check_thread() const;
    const diag::Watchdog::Heartbeat& last_progressed() const { return last_progressed_; }
    bool in_callback() const { return depth_ > 0; }

    int handle() const { return poller_.get(); }
    /// Makes the handle readable whenever `fd` is, until `unwatch`.
    Status watch(int fd);
    void unwatch(int fd);
    void request_notification();
    void clear_notification();
    /// Makes the handle readable, if a notification was requested. Any thread may call this.
    void wake() {
        if (armed_ && armed_.exchange(false)) signal();
    }

private:
    void signal();
    void report_nesting() const;
    void reset_after_fork();

    std::vector<ProgressSource*> sources_;
    size_t next_ = 0;  // The index of the source to step next.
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
