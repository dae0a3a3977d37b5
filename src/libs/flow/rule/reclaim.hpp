// SPDX-License-Identifier: Apache-2.0
// Lets rules change under packets with no lock on the packet path. A thread holds a Reading while it follows pointers
// into rules. What a writer takes out of their reach is freed once every Reading that had begun by then is over.
#pragma once

#include <atomic>
#include <cstdint>

namespace softdpu::flow {

class Reading {
public:
    Reading();
    Reading(const Reading&) = delete;
    Reading& operator=(const Reading&) = delete;
    ~Reading() { since_.store(0, std::memory_order_release); }

    /// Whether this thread holds one.
    static bool active();

private:
    std::atomic<uint64_t>& since_;
};

// For writers, who hold the library's lock and no Reading.

/// Waits for the Readings that have begun.
void await_readers();
void retire(const void* object, void (*destroy)(const void*));
/// Frees all that was retired. `retire` does so now and then.
void free_retired();

template <class T>
void retire(const T* object) {
    if (object != nullptr) retire(object, [](const void* retired) { delete static_cast<const T*>(retired); });
}

/// Owns an object that readers may be using.
template <class T>
class Published {
public:
    Published() = default;
    Published(const Published&) = delete;
    Published& operator=(const Published&) = delete;
    ~Published() { delete get(); }

    T* get() const { return object_.load(); }
    void replace(T* object) { retire(object_.exchange(object)); }

private:
    std::atomic<T*> object_{nullptr};
};

}  // namespace softdpu::flow
