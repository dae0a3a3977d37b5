// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/entry.hpp"

namespace softdpu::flow {

constinit std::atomic<Entry::Handle> Entry::early_handles[kEarlySerials]{};

// A stale handle may name a block that another thread is filling.
[[gnu::no_sanitize_thread]] Entry* Entry::find(Handle handle) {
    if (const Handle offset = handle - std::bit_cast<Handle>(&early_handles[0]);
        offset < sizeof(early_handles) && offset % sizeof(Handle) == 0)
        handle = early_handles[offset / sizeof(Handle)].load(std::memory_order_relaxed);
    const auto wanted = static_cast<uint32_t>((handle ^ kHandleMark) >> 32);
    auto* entry = static_cast<Entry*>(BlockPool::find_owned(static_cast<BlockNumber>(handle)));
    const auto* serial = entry != nullptr ? reinterpret_cast<const uint32_t*>(&entry->serial) : nullptr;
    return wanted != 0 && serial != nullptr && __atomic_load_n(serial, __ATOMIC_ACQUIRE) == wanted ? entry : nullptr;
}

void Entry::begin_handle() {
    const uint32_t own = draw_serial();
    if (own < kEarlySerials) early_handles[own].store(packed_handle(own), std::memory_order_relaxed);
    serial.store(own, std::memory_order_release);
}

uint32_t Entry::draw_serial() {
    constexpr uint32_t kLot = 4096;
    static constinit std::atomic<uint64_t> lots{0};
    static __thread uint32_t next __attribute__((tls_model("initial-exec"))) = 0;
    if (next % kLot == 0) {
        // The numbers wrap around to the first that is not early.
        const uint64_t start = lots++ * kLot;
        const uint64_t wrapped = kEarlySerials + (start - kEarlySerials) % ((1U << 31) - kEarlySerials);
        next = static_cast<uint32_t>(std::min(start, wrapped)) + 1;
    }
    return next++;
}

}  // namespace softdpu::flow
