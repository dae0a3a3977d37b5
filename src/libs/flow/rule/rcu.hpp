// SPDX-License-Identifier: Apache-2.0
// Epoch-based RCU, which lets rules change while the datapath takes no lock. Readers need not register.
//
// liburcu does not suit Flow. Its flavour without registration, urcu-bp, sleeps 10 ms in each grace period that meets a
// read-side section longer than a few microseconds, and writers wait for grace periods under the library's lock.
#pragma once

#include <atomic>
#include <cstdint>

namespace softdpu::flow {

/// A read-side critical section: nothing that this thread reaches through the rules is freed before it ends. Sections
/// must not nest.
class RcuReadGuard {
public:
    RcuReadGuard();
    RcuReadGuard(const RcuReadGuard&) = delete;
    RcuReadGuard& operator=(const RcuReadGuard&) = delete;
    ~RcuReadGuard() { epoch_.store(0, std::memory_order_release); }

    /// Whether this thread is in a read-side section.
    static bool active();

private:
    std::atomic<uint64_t>& epoch_;
};

/// Waits for a grace period: the end of all read-side sections that have begun. The caller must not be in one.
void rcu_synchronize();

// Callers of the rest hold the library's lock, and are not in a read-side section.

/// Calls `destroy(object)` after a grace period. When enough objects are pending, this call runs `rcu_barrier`.
void rcu_defer_free(const void* object, void (*destroy)(const void*));
/// If any frees are pending, waits for a grace period and runs them.
void rcu_barrier();

template <class T>
void rcu_defer_free(const T* object) {
    if (object != nullptr) rcu_defer_free(object, [](const void* old) { delete static_cast<const T*>(old); });
}

/// An owning pointer that readers may follow while a writer replaces it.
template <class T>
class RcuPointer {
public:
    RcuPointer() = default;
    RcuPointer(const RcuPointer&) = delete;
    RcuPointer& operator=(const RcuPointer&) = delete;
    ~RcuPointer() { delete get(); }

    T* get() const { return object_.load(); }
    void replace(T* object) { rcu_defer_free(object_.exchange(object)); }

private:
    std::atomic<T*> object_{nullptr};
};

}  // namespace softdpu::flow
