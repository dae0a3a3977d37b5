// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <pthread.h>

#include <utility>

#include "runtime/base/error.hpp"

namespace softdpu {

/// One T for each thread, made on first use and destroyed when the thread ends. Unlike a thread_local object, it
/// survives `exit`, whose handlers may still send packets.
template <class T>
class PerThread {
public:
    /// Null until this thread calls `get`.
    static T* find() { return object_; }
    static T& get() { return object_ != nullptr ? *object_ : create(); }

private:
    [[gnu::cold]] static T& create() {
        static const pthread_key_t kKey = [] {
            pthread_key_t key{};
            const int error = ::pthread_key_create(&key, [](void*) { delete std::exchange(object_, nullptr); });
            return error == 0 ? key : throw system_failure("pthread_key_create", error);
        }();
        object_ = new T;
        ::pthread_setspecific(kKey, object_);
        return *object_;
    }

    static inline constinit thread_local T* object_ = nullptr;
};

}  // namespace softdpu
