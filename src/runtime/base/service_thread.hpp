// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/private_descriptor.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/base/thread.hpp"

namespace softdpu {

/// A background thread. Its body polls `wakeup_fd()` among its descriptors, and returns once `stopping()` is true. It
/// is also stopped at exit, before the libraries that it uses are torn down. A forked child must not destroy it.
class ServiceThread {
public:
    ServiceThread() = default;
    ServiceThread(const ServiceThread&) = delete;
    ServiceThread& operator=(const ServiceThread&) = delete;
    ~ServiceThread() { stop(); }

    /// Throws if the thread cannot start.
    void start(const char* name, std::function<void()> body) {
        wakeup_ = PrivateDescriptor::make_event();
        running_ = true;
        thread_ = start_thread(name, [this, body = std::move(body)] {
            id_ = thread_id();
            body();
            running_ = false;
        });
    }
    /// Stops and joins the thread. Returns false if it was never started, or was stopped before.
    bool stop() {
        if (!wakeup_ || std::exchange(stopped_, true)) return false;
        request_stop();
        join();
        return true;
    }

    bool stopping() const { return stopping_; }
    bool ended_by_exit() const { return exited_; }
    int wakeup_fd() const { return wakeup_.get(); }
    void wake() const { ::eventfd_write(wakeup_.get(), 1); }

    /// Called on the thread. Runs `work`, which may touch the program's memory, but waits while `exit` is freeing that.
    template <class Work>
    void run_unless_exiting(Work&& work) {
        for (in_program_ = true; in_exit_pause(); in_program_ = true) {
            in_program_ = false;
            if (stopping_) return;
            ::usleep(1000);
        }
        if (!exited_) work();
        in_program_.store(false, std::memory_order_release);
    }

private:
    void request_stop() {
        stopping_ = true;
        wake();
    }
    void join() {
        if (!joined_.exchange(true) && thread_.joinable()) thread_.join();
    }
    /// The wait has a deadline, because the thread may be stuck in a sink. It is skipped if the thread called `exit`.
    void wait_until_clear(const std::atomic<bool>& flag) const {
        if (origin_.inherited() || id_ == thread_id()) return;
        for (const auto deadline = RunClock::now() + kExitPause; flag && RunClock::now() < deadline;) ::usleep(50);
    }
    void stop_at_exit() {
        if (origin_.inherited() || !running_) return;
        exited_ = true;
        request_stop();
        wait_until_clear(running_);
        if (!running_) join();  // Leak checkers report a thread that was never joined.
    }

    OwnerProcess origin_;
    PrivateDescriptor wakeup_;
    std::atomic<pid_t> id_{0};
    std::atomic<bool> running_{false};
    std::atomic<bool> in_program_{false};
    std::atomic<bool> stopping_{false};
    std::atomic<bool> exited_{false};
    std::atomic<bool> joined_{false};
    bool stopped_ = false;
    std::thread thread_;
    Hook at_exit_{ProcessEvent::kExitBegins, [this] { wait_until_clear(in_program_); }};
    Hook after_exit_{ProcessEvent::kExitEnds, [this] { stop_at_exit(); }};
};

}  // namespace softdpu
