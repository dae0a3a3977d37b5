// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/progress/async_progress.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "runtime/base/api.hpp"
#include "runtime/base/thread.hpp"

namespace softdpu::link {
namespace {

/// The longest interval, in milliseconds, between checks of whether the program still polls.
constexpr int kMaxBackoff = 4;
/// How long the thread spins after work, since the next message often follows closely.
constexpr std::chrono::microseconds kSpin{100};

}  // namespace

void AsyncProgress::start() {
    const MutexLock lock(thread_mutex_);
    if (thread_ != nullptr) return;
    wake_event_ = PrivateDescriptor::make_event();
    stopping_ = false;
    running_ = true;
    origin_ = {};
    thread_ = std::make_unique<std::thread>(start_thread(name_, [this] { run(); }));
}

void AsyncProgress::stop() {
    const MutexLock lock(thread_mutex_);
    if (thread_ == nullptr) return;
    stopping_ = true;
    wake();
    if (thread_->joinable()) thread_->join();
    thread_.reset();
    asleep_ = false;
}

/// Waiters are counted, or the thread would take the lock back before one of them wakes.
SOFTDPU_UNCHECKED_LOCKING void AsyncProgress::wait_for_lock() {
    ++waiters_;
    mutex_.lock();
    --waiters_;
}

/// For `exit`, whose caller may hold the lock already, or find its holder waiting for a stopped peer.
SOFTDPU_UNCHECKED_LOCKING bool AsyncProgress::lock_within(std::chrono::milliseconds time) {
    for (const Deadline deadline = deadline_after(time); !mutex_.try_lock(); ::usleep(50)) {
        if (RunClock::now() > deadline) return false;
    }
    return true;
}

SOFTDPU_UNCHECKED_LOCKING void AsyncProgress::pause_for_exit() {
    if (!origin_.inherited() && lock_within(kExitPause)) mutex_.unlock();
}

SOFTDPU_UNCHECKED_LOCKING void AsyncProgress::shut_down_for_exit() {
    stopping_ = true;
    if (origin_.inherited() || !lock_within(std::chrono::seconds(1))) return;
    api_void(ApiCall{"exit", "", 0}, [&] { client_.finish(); });
    mutex_.unlock();
    join_for_exit();
}

/// To valgrind and ThreadSanitizer, a thread that nobody has joined is a leak of the program's.
SOFTDPU_UNCHECKED_LOCKING void AsyncProgress::join_for_exit() {
    if (!thread_mutex_.try_lock()) return;
    if (thread_ != nullptr) {
        wake();
        for (const Deadline deadline = deadline_after(std::chrono::seconds(1)); running_ && RunClock::now() < deadline;)
            ::usleep(50);
        if (!running_) thread_->join();
    }
    thread_mutex_.unlock();
}

void AsyncProgress::wake() const { ::eventfd_write(wake_event_.get(), 1); }

void AsyncProgress::sleep(int fd, int milliseconds) const {
    pollfd interests[] = {{wake_event_.get(), POLLIN, 0}, {fd, POLLIN, 0}};
    eventfd_t count = 0;
    if (::poll(interests, 2, milliseconds) > 0 && interests[0].revents != 0) ::eventfd_read(wake_event_.get(), &count);
}

void AsyncProgress::run_once(Deadline& spin_until) {
    int timeout = 0;
    if (const MutexLock lock(mutex_); !stopping_ && !in_exit_pause()) {
        constexpr int kPauseAfterFailure = 100;
        bool worked = false;
        const Status status = api(ApiCall{name_, "", 0}, [&] {
            worked = client_.advance();
            if (worked) spin_until = RunClock::now() + kSpin;
            asleep_ = !worked && RunClock::now() > spin_until && !poller_.arm();
        });
        if (worked && waiters_ == 0) return;
        if (asleep_) timeout = RunClock::sleep_time(client_.next_deadline());
        if (status != DOCA_SUCCESS) timeout = kPauseAfterFailure;
    }
    timeout != 0 ? sleep(poller_.fd(), timeout) : void(::sched_yield());
    while (waiters_ != 0) ::sched_yield();
}

void AsyncProgress::run() {
    Deadline spin_until{};
    for (int backoff = 1; !stopping_;) {
        if (program_polls_.exchange(false, std::memory_order_relaxed) || in_exit_pause()) {
            sleep(-1, std::exchange(backoff, std::min(2 * backoff, kMaxBackoff)));
        } else {
            backoff = 1;
            run_once(spin_until);
        }
    }
    running_ = false;
}

}  // namespace softdpu::link
