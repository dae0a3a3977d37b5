// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/private_descriptor.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/base/thread.hpp"

namespace softdpu::flow {

/// A thread that sleeps on `bell()` among other things, and returns once it is `stopping`. It is stopped at exit too,
/// before the libraries that it uses are torn down. A forked child must not destroy it.
class ServiceThread {
public:
    ServiceThread() = default;
    ServiceThread(const ServiceThread&) = delete;
    ServiceThread& operator=(const ServiceThread&) = delete;
    ~ServiceThread() { stop(); }

    /// Throws std::system_error.
    void start(const char* name, std::function<void()> body) {
        bell_ = PrivateDescriptor::make_event();
        busy_ = true;
        thread_ = start_thread(name, [this, body = std::move(body)] {
            id_ = thread_id();
            body();
            busy_ = false;
        });
    }
    /// Returns whether it had been started.
    bool stop() {
        if (!bell_ || std::exchange(stopped_, true)) return false;
        ask_to_stop();
        join();
        return true;
    }

    bool stopping() const { return stopping_; }
    bool ended_by_exit() const { return retired_; }
    int bell() const { return bell_.get(); }
    void ring() const { ::eventfd_write(bell_.get(), 1); }

    /// For the thread: runs `work`, which may touch the program's memory, but not while an exit is freeing that.
    template <class Work>
    void enter_program(Work&& work) {
        for (in_program_ = true; exit_pause_lasts(); in_program_ = true) {
            in_program_ = false;
            if (stopping_) return;
            ::usleep(1000);
        }
        if (!retired_) work();
        in_program_.store(false, std::memory_order_release);
    }

private:
    void ask_to_stop() {
        stopping_ = true;
        ring();
    }
    void join() {
        if (!joined_.exchange(true) && thread_.joinable()) thread_.join();
    }
    /// The thread may itself have called exit, or be held up in the program's code.
    void await_fall(const std::atomic<bool>& flag) const {
        if (origin_.inherited() || id_ == thread_id()) return;
        for (const auto deadline = RunClock::now() + kExitPause; flag && RunClock::now() < deadline;) ::usleep(50);
    }
    void retire() {
        if (origin_.inherited() || !busy_) return;
        retired_ = true;
        ask_to_stop();
        await_fall(busy_);
        if (!busy_) join();  // Or a checker reports it as leaked.
    }

    Origin origin_;
    PrivateDescriptor bell_;
    std::atomic<pid_t> id_{0};
    std::atomic<bool> busy_{false};
    std::atomic<bool> in_program_{false};
    std::atomic<bool> stopping_{false};
    std::atomic<bool> retired_{false};
    std::atomic<bool> joined_{false};
    bool stopped_ = false;
    std::thread thread_;
    Hook at_exit_{Moment::kExitBegins, [this] { await_fall(in_program_); }};
    Hook after_exit_{Moment::kExitEnds, [this] { retire(); }};
};

}  // namespace softdpu::flow
