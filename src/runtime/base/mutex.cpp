// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/mutex.hpp"

#include <memory>
#include <utility>

namespace softdpu {
namespace {

/// The address of this variable identifies a thread. Unlike a thread id, it is the same in a forked child.
__thread char this_thread __attribute__((tls_model("initial-exec")));

/// Heads and guards the list of every ProcessMutex that has ever been locked.
constinit ProcessMutex first_mutex;

}  // namespace

bool Mutex::recover() {
    if (mutex_.try_lock()) return mutex_.unlock(), false;
    std::construct_at(&mutex_);
    return true;
}

bool ProcessMutex::acquire(bool waits) {
    if (holder_.load(std::memory_order_relaxed) != &this_thread) {
        if (waits) {
            mutex_.lock();
        } else if (!mutex_.try_lock()) {
            return false;
        }
        holder_.store(&this_thread, std::memory_order_relaxed);
    }
    ++depth_;
    return true;
}

void ProcessMutex::release() {
    if (--depth_ > 0) return;
    holder_.store(nullptr, std::memory_order_relaxed);
    mutex_.unlock();
}

SOFTDPU_UNCHECKED_LOCKING void ProcessMutex::lock() {
    if (!listed_.load(std::memory_order_acquire)) [[unlikely]] {
        first_mutex.acquire(true);
        if (!listed_) next_ = std::exchange(first_mutex.next_, this);
        listed_ = true;
        first_mutex.release();
    }
    acquire(true);
}

SOFTDPU_UNCHECKED_LOCKING void ProcessMutex::unlock() { release(); }

void ProcessMutex::lock_all() {
    while (true) {
        ProcessMutex* busy = &first_mutex;
        while (busy != nullptr && busy->acquire(false)) busy = busy->next_;
        if (busy == nullptr) return;
        if (busy != &first_mutex) {
            for (ProcessMutex* held = first_mutex.next_; held != busy; held = held->next_) held->release();
            first_mutex.release();
        }
        busy->acquire(true);
        busy->release();
    }
}

void ProcessMutex::unlock_all() {
    for (ProcessMutex* held = first_mutex.next_; held != nullptr; held = held->next_) held->release();
    first_mutex.release();
}

}  // namespace softdpu
