// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/rcu.hpp"

#include <sched.h>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mpmc_ring.hpp"
#include "runtime/base/per_thread.hpp"

namespace softdpu {

struct alignas(kCacheLine) ReaderSlot {
    std::atomic<uint64_t> epoch{0};
    std::atomic<bool> taken{true};
    ReaderSlot* next = nullptr;
};

namespace {

alignas(kCacheLine) constinit std::atomic<uint64_t> rcu_epoch{1};
/// A list. Slots are reused, and never freed.
constinit std::atomic<ReaderSlot*> reader_slots{nullptr};

ReaderSlot* take_reader_slot() {
    for (ReaderSlot* slot = reader_slots; slot != nullptr; slot = slot->next) {
        if (!slot->taken.exchange(true)) return slot;
    }
    auto* slot = new ReaderSlot;
    while (!reader_slots.compare_exchange_weak(slot->next, slot)) {
    }
    return slot;
}

/// The threads that were reading at a fork do not exist in the child.
[[gnu::constructor]] void forget_readers_at_fork() {
    keep_forever(new Hook(ProcessEvent::kForked, [] {
        for (ReaderSlot* slot = reader_slots; slot != nullptr; slot = slot->next) slot->epoch = 0;
    }));
}

}  // namespace

__thread std::atomic<uint64_t>* RcuReadGuard::epoch_ = nullptr;

/// Holds a slot from a thread's first read-side section until the thread ends.
struct RcuReader {
    ~RcuReader() {
        RcuReadGuard::epoch_ = nullptr;
        slot->taken = false;
    }

    ReaderSlot* const slot = take_reader_slot();
};

RcuReadGuard::RcuReadGuard() {
    if (epoch_ == nullptr) [[unlikely]]
        epoch_ = &PerThread<RcuReader>::get().slot->epoch;
    *epoch_ = rcu_epoch.load();
}

void rcu_synchronize() {
    const uint64_t epoch = ++rcu_epoch;
    for (const ReaderSlot* slot = reader_slots; slot != nullptr; slot = slot->next) {
        for (uint64_t began = slot->epoch; began != 0 && began < epoch; began = slot->epoch) ::sched_yield();
    }
}

void RetireList::retire(const void* object, Destroy destroy) {
    constexpr size_t kBatch = 1024;
    if (objects_.size() >= kBatch) drain();
    objects_.emplace_back(object, destroy);
}

void RetireList::drain() {
    if (objects_.empty()) return;
    rcu_synchronize();
    for (const auto& [object, destroy] : objects_) destroy(object);
    objects_.clear();
}

}  // namespace softdpu
