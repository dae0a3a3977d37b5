// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rule/reclaim.hpp"

#include <sched.h>

#include <list>
#include <utility>
#include <vector>

#include "runtime/base/mpmc_ring.hpp"

namespace softdpu::flow {
namespace {

struct alignas(kCacheLine) ReaderSlot {
    std::atomic<uint64_t> since{0};  ///< The epoch in which its Reading began, or 0.
    std::atomic<bool> taken{true};
    ReaderSlot* next = nullptr;
};

struct Reclaimer {
    std::atomic<uint64_t> epoch{1};
    std::atomic<ReaderSlot*> slots{nullptr};  ///< They are used again, and never freed.
    std::vector<std::pair<const void*, void (*)(const void*)>> retired;
};

Reclaimer& reclaimer() {
    static Reclaimer& one = *new Reclaimer;
    return one;
}

class ThreadSlot {
public:
    ThreadSlot() = default;
    ThreadSlot(const ThreadSlot&) = delete;
    ThreadSlot& operator=(const ThreadSlot&) = delete;
    ~ThreadSlot() {
        if (slot != nullptr) slot->taken = false;
    }

    ReaderSlot& get() {
        if (slot != nullptr) return *slot;
        for (slot = reclaimer().slots; slot != nullptr; slot = slot->next) {
            if (!slot->taken.exchange(true)) return *slot;
        }
        slot = new ReaderSlot;
        while (!reclaimer().slots.compare_exchange_weak(slot->next, slot)) {
        }
        return *slot;
    }

    ReaderSlot* slot = nullptr;
};

thread_local ThreadSlot own_slot;

}  // namespace

Reading::Reading() : since_(own_slot.get().since) { since_ = reclaimer().epoch.load(); }

bool Reading::active() { return own_slot.slot != nullptr && own_slot.slot->since.load(std::memory_order_relaxed) != 0; }

void await_readers() {
    const uint64_t epoch = ++reclaimer().epoch;
    for (const ReaderSlot* slot = reclaimer().slots; slot != nullptr; slot = slot->next) {
        for (uint64_t since = slot->since; since != 0 && since < epoch; since = slot->since) ::sched_yield();
    }
}

void retire(const void* object, void (*destroy)(const void*)) {
    constexpr size_t kBatch = 1024;
    if (reclaimer().retired.size() >= kBatch) free_retired();
    reclaimer().retired.emplace_back(object, destroy);
}

void free_retired() {
    if (reclaimer().retired.empty()) return;
    await_readers();
    for (const auto& [object, destroy] : std::exchange(reclaimer().retired, {})) destroy(object);
}

}  // namespace softdpu::flow
