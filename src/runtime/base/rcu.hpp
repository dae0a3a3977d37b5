// SPDX-License-Identifier: Apache-2.0
// Epoch-based RCU, which lets rules and queues change while packets take no lock. Readers need not register.
//
// liburcu does not suit this. Its flavour without registration, urcu-bp, sleeps 10 ms in each grace period that meets a
// read-side section longer than a few microseconds, and writers wait for grace periods under their locks.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

namespace softdpu {

/// A read-side critical section: nothing that this thread reaches through RCU pointers is freed before it ends.
/// Sections must not nest.
class RcuReadGuard {
public:
    RcuReadGuard();
    RcuReadGuard(const RcuReadGuard&) = delete;
    RcuReadGuard& operator=(const RcuReadGuard&) = delete;
    ~RcuReadGuard() { epoch_->store(0, std::memory_order_release); }

    /// Whether this thread is in a read-side section.
    static bool active() { return epoch_ != nullptr && epoch_->load(std::memory_order_relaxed) != 0; }

private:
    friend struct RcuReader;

    /// The epoch in which this thread's section began, or 0. Null before its first section.
    static __thread std::atomic<uint64_t>* epoch_ __attribute__((tls_model("initial-exec")));
};

/// Waits for a grace period: the end of all read-side sections that have begun. The caller must not be in one.
void rcu_synchronize();

/// Objects that readers may still see, and that are destroyed in batches after a grace period. It has no lock of its
/// own, and is not used in a read-side section.
class RetireList {
public:
    using Destroy = void (*)(const void*);

    RetireList() = default;
    RetireList(const RetireList&) = delete;
    RetireList& operator=(const RetireList&) = delete;
    ~RetireList() { drain(); }

    void retire(const void* object, Destroy destroy);
    template <class T>
    void retire(const T* object) {
        if (object != nullptr) retire(object, [](const void* old) { delete static_cast<const T*>(old); });
    }
    /// Unless the list is empty, waits for a grace period and destroys the objects, oldest first.
    void drain();

private:
    std::vector<std::pair<const void*, Destroy>> objects_;
};

/// An owning pointer that readers may follow while a writer replaces it.
template <class T>
class RcuPointer {
public:
    RcuPointer() = default;
    RcuPointer(const RcuPointer&) = delete;
    RcuPointer& operator=(const RcuPointer&) = delete;
    ~RcuPointer() { delete get(); }

    T* get() const { return object_.load(); }
    /// Waits for a grace period if there is a former object.
    void replace(T* object) {
        const T* old = object_.exchange(object);
        if (old != nullptr) rcu_synchronize();
        delete old;
    }
    void replace(T* object, RetireList& retired) { retired.retire(object_.exchange(object)); }

private:
    std::atomic<T*> object_{nullptr};
};

}  // namespace softdpu
