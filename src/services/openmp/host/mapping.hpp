// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>

#include "services/openmp/host/heap.hpp"

namespace softdpu::openmp {

/// A range of the host that has storage on the device.
struct MapEntry {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    uint64_t device = 0;
    /// A `declare target` variable, or an association: never counted, and not ours to free.
    bool permanent = false;
    bool associated = false;
    DeviceHeap::Block block{};
    size_t red_zone = 0;
    /// The lowest and highest of its items' base addresses that lie outside it, as `p` does for `p[4:4]`.
    uintptr_t lowest_base = UINTPTR_MAX;
    uintptr_t highest_base = 0;
    uint64_t references = 0;
    uint64_t holds = 0;
    /// The steps that created it and that last counted it. A step is one entry or exit of a construct.
    uint64_t created_in = 0;
    uint64_t counted_in = 0;
    /// Its initial data is in the batch of this queue's nth kernel. Other queues must wait until that kernel begins.
    uint32_t filling_queue = 0;
    uint64_t filling_kernel = 0;
    /// The pointers in it that are attached, with their values on the device. Copies leave them out.
    std::map<uintptr_t, uint64_t> attached{};
    /// Clang's record of the item that created it, from the runtime's NameTable. May be null.
    const char* name = nullptr;

    uint64_t translate(uintptr_t host) const { return device + (host - begin); }
    bool is_extended() const { return highest_base != 0; }
    bool unused() const { return !permanent && references == 0 && holds == 0; }
    bool contains(uintptr_t start, size_t size) const { return start >= begin && start < end && size <= end - start; }

    /// Calls visit(host address, size) for each run of the range that lies in the mapping and is no attached pointer.
    template <class Visit>
    void each_run(uintptr_t start, size_t size, Visit&& visit) const {
        const uintptr_t stop = std::min(start + size, end);
        start = std::max(start, begin);
        for (auto it = attached.lower_bound(start - (sizeof(void*) - 1)); it != attached.end() && it->first < stop;
             ++it) {
            if (it->first > start) visit(start, it->first - start);
            start = it->first + sizeof(void*);
        }
        if (start < stop) visit(start, stop - start);
    }
};

class MappingTable {
public:
    /// Returns a mapping that overlaps the range, or that holds `begin` if the range is empty.
    MapEntry* find(uintptr_t begin, size_t size);
    /// Returns the mapping that translates a pointer: the one that holds its target, or else the nearest whose extended
    /// range does. That range reaches to the mapping's base address (OpenMP 5.1, 2.21.7.2).
    MapEntry* match(uintptr_t pointer);
    void add_base(MapEntry& mapping, uintptr_t base);
    MapEntry& add(const MapEntry& mapping) { return by_end_.emplace(mapping.end, mapping).first->second; }
    void remove(const MapEntry& mapping);
    /// By the end of their host range.
    const std::map<uintptr_t, MapEntry>& entries() const { return by_end_; }

private:
    std::map<uintptr_t, MapEntry> by_end_;
    /// The number of mappings with an extended range, and a bound on how far any of those reaches.
    size_t extended_ = 0;
    size_t farthest_base_ = 0;
};

}  // namespace softdpu::openmp
