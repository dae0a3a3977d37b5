// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/entry.hpp"

namespace softdpu::flow {
namespace {

/// No user-space address has this bit, so a garbage collector cannot mistake a handle for a pointer.
constexpr uint64_t kHandleMark = uint64_t{1} << 63;

/// Guarded by the library's lock.
constinit uint32_t entries_made = 0;

}  // namespace

FlowEntry::FlowEntry(Pipe& owner)
    : pipe(owner), handle_bits(kHandleMark | uint64_t{++entries_made} << 32 | line_number(this)) {}

[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] FlowEntry* FlowEntry::find(const doca_flow_pipe_entry* handle) {
    const auto bits = std::bit_cast<uint64_t>(handle);
    if ((bits & kHandleMark) == 0) return nullptr;
    auto* entry = static_cast<FlowEntry*>(line_at(static_cast<uint32_t>(bits)));
    return entry != nullptr && __atomic_load_n(&entry->handle_bits, __ATOMIC_RELAXED) == bits ? entry : nullptr;
}

}  // namespace softdpu::flow
