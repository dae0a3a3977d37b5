// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/entry.hpp"

namespace softdpu::flow {

// A stale handle may name a block that another thread is filling.
[[gnu::no_sanitize_thread]] Entry* Entry::find(Handle handle) {
    const auto wanted = static_cast<uint32_t>((handle ^ kHandleMark) >> 32);
    auto* entry = static_cast<Entry*>(BlockPool::find_owned(static_cast<BlockNumber>(handle)));
    const auto* serial = entry != nullptr ? reinterpret_cast<const uint32_t*>(&entry->serial) : nullptr;
    return wanted != 0 && serial != nullptr && __atomic_load_n(serial, __ATOMIC_ACQUIRE) == wanted ? entry : nullptr;
}

uint32_t Entry::draw_serial() {
    constexpr uint32_t kLot = 4096;
    static constinit std::atomic<uint32_t> lots{0};
    static __thread uint32_t next __attribute__((tls_model("initial-exec"))) = 0;
    if (next % kLot == 0) next = (lots++ * kLot + 1) & INT32_MAX;
    return next++;
}

}  // namespace softdpu::flow
