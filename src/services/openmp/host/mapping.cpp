// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/mapping.hpp"

namespace softdpu::openmp {

MapEntry* MappingTable::find(uintptr_t begin, size_t size) {
    const auto found = by_end_.upper_bound(begin);
    if (found == by_end_.end()) return nullptr;
    MapEntry& mapping = found->second;
    return mapping.begin <= begin || mapping.begin - begin < size ? &mapping : nullptr;
}

MapEntry* MappingTable::match(uintptr_t pointer) {
    const auto next = by_end_.upper_bound(pointer);
    if (next != by_end_.end() && next->second.begin <= pointer) return &next->second;
    // Other mappings may lie between a base and its section, as they do where an array is indexed from a large number.
    for (auto above = next; above != by_end_.end() && above->second.begin - pointer <= farthest_base_; ++above) {
        if (above->second.lowest_base <= pointer) return &above->second;
    }
    for (auto below = std::make_reverse_iterator(next);
         below != by_end_.rend() && pointer - below->second.end < farthest_base_; ++below) {
        if (below->second.highest_base >= pointer) return &below->second;
    }
    return nullptr;
}

void MappingTable::add_base(MapEntry& mapping, uintptr_t base) {
    if (base == 0 || mapping.contains(base, 0)) return;
    if (!mapping.is_extended()) ++extended_;
    mapping.lowest_base = std::min(mapping.lowest_base, base);
    mapping.highest_base = std::max(mapping.highest_base, base);
    farthest_base_ = std::max(farthest_base_, base < mapping.begin ? mapping.begin - base : base - mapping.end + 1);
}

void MappingTable::remove(const MapEntry& mapping) {
    if (mapping.is_extended() && --extended_ == 0) farthest_base_ = 0;
    by_end_.erase(uintptr_t{mapping.end});
}

}  // namespace softdpu::openmp
