// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <condition_variable>

#include "runtime/base/mutex.hpp"

namespace softdpu {

/// A condition variable for a Mutex. A wait may end for no reason, so it belongs in a loop.
class Condition {
public:
    void wait(Mutex& mutex) SOFTDPU_REQUIRES(mutex) {
        std::unique_lock lock(mutex.mutex_, std::adopt_lock);
        variable_.wait(lock);
        lock.release();
    }
    void wait_for(Mutex& mutex, std::chrono::nanoseconds most) SOFTDPU_REQUIRES(mutex) {
        std::unique_lock lock(mutex.mutex_, std::adopt_lock);
        variable_.wait_for(lock, most);
        lock.release();
    }
    void notify_one() { variable_.notify_one(); }
    void notify_all() { variable_.notify_all(); }

private:
    std::condition_variable variable_;
};

}  // namespace softdpu
