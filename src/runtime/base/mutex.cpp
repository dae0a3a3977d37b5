// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/mutex.hpp"

#include <memory>
#include <utility>

namespace softdpu {
namespace {

/// Its address names a thread, and unlike a thread id is the same in a forked child.
__thread char this_thread __attribute__((tls_model("initial-exec")));

/// The head of the list of all that were ever locked, and the guard of that list.
constinit ProcessMutex first_mutex;

}  // namespace

bool Mutex::recover() {
    if (mutex_.try_lock()) return mutex_.unlock(), false;
    std::construct_at(&mutex_);
    return true;
}

bool ProcessMutex::take(bool waits) {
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

void ProcessMutex::give_back() {
    if (--depth_ > 0) return;
    holder_.store(nullptr, std::memory_order_relaxed);
    mutex_.unlock();
}

SOFTDPU_UNCHECKED_LOCKING void ProcessMutex::lock() {
    if (!listed_.load(std::memory_order_acquire)) [[unlikely]] {
        first_mutex.take(true);
        if (!listed_) next_ = std::exchange(first_mutex.next_, this);
        listed_ = true;
        first_mutex.give_back();
    }
    take(true);
}

SOFTDPU_UNCHECKED_LOCKING void ProcessMutex::unlock() { give_back(); }

void ProcessMutex::lock_all() {
    while (true) {
        ProcessMutex* busy = &first_mutex;
        while (busy != nullptr && busy->take(false)) busy = busy->next_;
        if (busy == nullptr) return;
        if (busy != &first_mutex) {
            for (ProcessMutex* held = first_mutex.next_; held != busy; held = held->next_) held->give_back();
            first_mutex.give_back();
        }
        busy->take(true);
        busy->give_back();
    }
}

void ProcessMutex::unlock_all() {
    for (ProcessMutex* held = first_mutex.next_; held != nullptr; held = held->next_) held->give_back();
    first_mutex.give_back();
}

}  // namespace softdpu
