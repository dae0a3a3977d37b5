// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/staging.hpp"

namespace softdpu::urom::ops {

SlotArena::SlotArena() : retired_(kSlots) {
    if (memory_.allocate(kSize) != DOCA_SUCCESS) return;
    for (uint32_t index = kSlots; index-- > 0;) free_.push_back(index);
}

Slot SlotArena::make_slot() {
    if (free_.empty()) return Slot(new uint8_t[kSegmentSize]);
    const uint32_t index = free_.back();
    free_.pop_back();
    return {memory_.data() + offset_of(index), [this, index](uint8_t*) {
                if (!retired_[index]) free_.push_back(index);
            }};
}

std::optional<uint32_t> SlotArena::index_of(const Slot& slot) const {
    const size_t offset = reinterpret_cast<uintptr_t>(slot.get()) - reinterpret_cast<uintptr_t>(memory_.data());
    if (memory_.data() == nullptr || offset >= kSize) return std::nullopt;
    return static_cast<uint32_t>(offset / kSegmentSize);
}

Slot SlotPool::take() {
    for (const Slot& slot : slots_) {
        if (slot.use_count() == 1) return slot;
    }
    if (slots_.size() == limit_) return nullptr;
    most_slots_ = std::max(most_slots_, slots_.size() + 1);
    return slots_.emplace_back(arena_.make_slot());
}

}  // namespace softdpu::urom::ops
