// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <thread>

#include "runtime/base/life_cycle.hpp"
#include "runtime/link/net/socket.hpp"
#include "runtime/link/progress/poller.hpp"

namespace softdpu::link {

/// A background thread that makes progress on one poller while the program does something else, as a card would. It is
/// also the lock on that poller and on all that the work touches. While the program polls, the thread backs off: the
/// program does the work itself, which is quicker and needs no second CPU.
///
/// In a forked child the thread is gone and the lock may be held: the owner must neither use nor destroy it there.
class SOFTDPU_CAPABILITY AsyncProgress {
public:
    /// Each function runs with the lock held, and none may call the program.
    class Client {
    public:
        /// Serves the poller's members. Returns whether there was any work.
        virtual bool advance() = 0;
        /// When `advance` must run again, even without an event.
        virtual Deadline next_deadline() const { return Deadline::max(); }
        /// The process is about to end, and the thread does no more.
        virtual void finish() {}

    protected:
        ~Client() = default;
    };

    /// `name` is as for `start_thread`.
    AsyncProgress(const char* name, Poller& poller, Client& client) : name_(name), poller_(poller), client_(client) {}
    AsyncProgress(const AsyncProgress&) = delete;
    AsyncProgress& operator=(const AsyncProgress&) = delete;
    ~AsyncProgress() { stop(); }

    /// Does nothing if the thread runs.
    void start();
    /// Call this without the lock, and never on an inherited object.
    void stop();

    /// Whether the thread was started by an ancestor of this process.
    bool inherited() const { return origin_.inherited() && thread_ != nullptr; }

    void lock() SOFTDPU_ACQUIRE() SOFTDPU_UNCHECKED_LOCKING {
        if (!mutex_.try_lock()) wait_for_lock();
    }
    void unlock() SOFTDPU_RELEASE() SOFTDPU_UNCHECKED_LOCKING { mutex_.unlock(); }
    /// Tells the thread-safety analysis that Client's functions run with the lock held.
    void assert_held() const SOFTDPU_LOCKING(assert_capability(this)) {}

    /// The program has advanced the work, which may have disarmed the poller, and is likely to do so again soon.
    void program_polls() SOFTDPU_REQUIRES(this) {
        program_polls_.store(true, std::memory_order_relaxed);
        if (std::exchange(asleep_, false)) wake();
    }
    /// The program is about to sleep, so the thread must take over at once.
    void program_sleeps() SOFTDPU_REQUIRES(this) {
        if (program_polls_.exchange(false) || !asleep_) wake();
    }

private:
    void wait_for_lock();
    bool lock_within(std::chrono::milliseconds time);
    void pause_for_exit();
    void shut_down_for_exit();
    void join_for_exit();
    void run();
    void run_once(Deadline& spin_until);
    void wake() const;
    void sleep(int fd, int milliseconds) const;

    const char* name_;
    Poller& poller_;
    Client& client_;
    OwnerProcess origin_;
    Mutex mutex_;
    std::atomic<uint32_t> waiters_{0};
    std::atomic<bool> program_polls_{false};
    std::atomic<bool> stopping_{false};
    /// Whether the thread sleeps on the poller's descriptor. Guarded by the lock.
    bool asleep_ = false;
    PrivateDescriptor wake_event_;
    Mutex thread_mutex_;  // For starting and joining, since an exit may come at any time.
    std::unique_ptr<std::thread> thread_;
    std::atomic<bool> running_{false};
    Hook at_exit_{ProcessEvent::kExitBegins, [this] { pause_for_exit(); }};
    Hook after_exit_{ProcessEvent::kExitEnds, [this] { shut_down_for_exit(); }};
};

}  // namespace softdpu::link
