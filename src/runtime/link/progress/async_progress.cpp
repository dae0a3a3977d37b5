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

/// The longest that the thread waits between looks at whether the program still polls, in milliseconds.
constexpr int kLongestNap = 4;
/// The next message often follows the last.
constexpr std::chrono::microseconds kSpin{100};

}  // namespace

void AsyncProgress::start() {
    const MutexLock lock(thread_mutex_);
    if (thread_ != nullptr) return;
    bell_ = PrivateDescriptor::make_event();
    stopping_ = false;
    running_ = true;
    origin_ = {};
    thread_ = std::make_unique<std::thread>(start_thread(name_, [this] { run(); }));
}

void AsyncProgress::stop() {
    const MutexLock lock(thread_mutex_);
    if (thread_ == nullptr) return;
    stopping_ = true;
    ring();
    if (thread_->joinable()) thread_->join();
    thread_.reset();
    asleep_ = false;
}

/// The thread would otherwise take the lock back before a waiter wakes.
SOFTDPU_UNCHECKED_LOCKING void AsyncProgress::wait_for_lock() {
    ++waiters_;
    mutex_.lock();
    --waiters_;
}

/// For `exit`, which may be called by a thread that has the lock, or while another waits for a stopped peer.
SOFTDPU_UNCHECKED_LOCKING bool AsyncProgress::lock_within(std::chrono::milliseconds time) {
    for (const Deadline deadline = in(time); !mutex_.try_lock(); ::usleep(50)) {
        if (RunClock::now() > deadline) return false;
    }
    return true;
}

SOFTDPU_UNCHECKED_LOCKING void AsyncProgress::wait_for_turn_to_end() {
    if (!origin_.inherited() && lock_within(kExitPause)) mutex_.unlock();
}

SOFTDPU_UNCHECKED_LOCKING void AsyncProgress::retire() {
    stopping_ = true;
    if (origin_.inherited() || !lock_within(std::chrono::seconds(1))) return;
    api(Entry{"exit", "", 0}, [&] { client_.finish(); });
    mutex_.unlock();
    join_for_exit();
}

/// To valgrind and ThreadSanitizer, a thread that nobody has joined is a leak of the program's.
SOFTDPU_UNCHECKED_LOCKING void AsyncProgress::join_for_exit() {
    if (!thread_mutex_.try_lock()) return;
    if (thread_ != nullptr) {
        ring();
        for (const Deadline deadline = in(std::chrono::seconds(1)); running_ && RunClock::now() < deadline;)
            ::usleep(50);
        if (!running_) thread_->join();
    }
    thread_mutex_.unlock();
}

void AsyncProgress::ring() const { ::eventfd_write(bell_.get(), 1); }

void AsyncProgress::sleep(int fd, int milliseconds) const {
    pollfd interests[] = {{bell_.get(), POLLIN, 0}, {fd, POLLIN, 0}};
    eventfd_t count = 0;
    if (::poll(interests, 2, milliseconds) > 0 && interests[0].revents != 0) ::eventfd_read(bell_.get(), &count);
}

void AsyncProgress::take_turn(Deadline& spin_until) {
    int patience = 0;
    if (const MutexLock lock(mutex_); !stopping_ && !exit_pause_lasts()) {
        constexpr int kPauseAfterFailure = 100;
        bool worked = false;
        const Status status = api(Entry{name_, "", 0}, [&] {
            worked = client_.advance();
            if (worked) spin_until = RunClock::now() + kSpin;
            asleep_ = !worked && RunClock::now() > spin_until && !poller_.arm();
        });
        if (worked && waiters_ == 0) return;
        if (asleep_) patience = RunClock::sleep_time(client_.next_deadline());
        if (status != DOCA_SUCCESS) patience = kPauseAfterFailure;
    }
    patience != 0 ? sleep(poller_.fd(), patience) : void(::sched_yield());
    while (waiters_ != 0) ::sched_yield();
}

void AsyncProgress::run() {
    Deadline spin_until{};
    for (int nap = 1; !stopping_;) {
        if (program_polls_.exchange(false, std::memory_order_relaxed) || exit_pause_lasts()) {
            sleep(-1, std::exchange(nap, std::min(2 * nap, kLongestNap)));
        } else {
            nap = 1;
            take_turn(spin_until);
        }
    }
    running_ = false;
}

}  // namespace softdpu::link
