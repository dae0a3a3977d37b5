// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rule/rcu.hpp"

#include <sched.h>

#include <utility>
#include <vector>

#include "libs/flow/per_thread.hpp"
#include "runtime/base/mpmc_ring.hpp"

namespace softdpu::flow {
namespace {

struct alignas(kCacheLine) ReaderSlot {
    std::atomic<uint64_t> epoch{0};  ///< The epoch in which the thread's read-side section began, or 0.
    std::atomic<bool> taken{true};
    ReaderSlot* next = nullptr;
};

struct RcuState {
    std::atomic<uint64_t> epoch{1};
    std::atomic<ReaderSlot*> slots{nullptr};  ///< A list. Slots are reused, and never freed.
    std::vector<std::pair<const void*, void (*)(const void*)>> deferred;
};

RcuState& rcu_state() {
    static RcuState& state = *new RcuState;
    return state;
}

ReaderSlot* take_slot() {
    for (ReaderSlot* slot = rcu_state().slots; slot != nullptr; slot = slot->next) {
        if (!slot->taken.exchange(true)) return slot;
    }
    auto* slot = new ReaderSlot;
    while (!rcu_state().slots.compare_exchange_weak(slot->next, slot)) {
    }
    return slot;
}

/// Holds a slot from a thread's first read-side section until the thread ends.
struct RcuReader {
    ~RcuReader() { slot->taken = false; }

    ReaderSlot* const slot = take_slot();
};

}  // namespace

RcuReadGuard::RcuReadGuard() : epoch_(PerThread<RcuReader>::get().slot->epoch) { epoch_ = rcu_state().epoch.load(); }

bool RcuReadGuard::active() {
    const RcuReader* reader = PerThread<RcuReader>::find();
    return reader != nullptr && reader->slot->epoch.load(std::memory_order_relaxed) != 0;
}

void rcu_synchronize() {
    const uint64_t epoch = ++rcu_state().epoch;
    for (const ReaderSlot* slot = rcu_state().slots; slot != nullptr; slot = slot->next) {
        for (uint64_t began = slot->epoch; began != 0 && began < epoch; began = slot->epoch) ::sched_yield();
    }
}

void rcu_defer_free(const void* object, void (*destroy)(const void*)) {
    constexpr size_t kBatch = 1024;
    if (rcu_state().deferred.size() >= kBatch) rcu_barrier();
    rcu_state().deferred.emplace_back(object, destroy);
}

void rcu_barrier() {
    if (rcu_state().deferred.empty()) return;
    rcu_synchronize();
    for (const auto& [object, destroy] : std::exchange(rcu_state().deferred, {})) destroy(object);
}

}  // namespace softdpu::flow
