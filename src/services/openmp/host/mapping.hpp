// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>

#include "services/openmp/host/heap.hpp"

namespace softdpu::openmp {

/// A range of the host that has storage on the device.
struct Mapping {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    uint64_t device = 0;
    /// A `declare target` variable, or an association: never counted, and not ours to free.
    bool permanent = false;
    bool associated = false;
    DeviceHeap::Block block{};
    size_t red_zone = 0;
    /// The extremes of the base addresses outside it that its items had, as `p` is for `p[4:4]`.
    uintptr_t lowest_base = UINTPTR_MAX;
    uintptr_t highest_base = 0;
    uint64_t references = 0;
    uint64_t holds = 0;
    /// The numbers of the steps that made it, and that last counted it. A step counts a mapping once.
    uint64_t made_in = 0;
    uint64_t counted_in = 0;
    /// Its first copies travel with this lane's kernel of this number, and other lanes must wait for that.
    uint32_t filling_lane = 0;
    uint64_t filling_kernel = 0;
    /// The pointers in it that are attached, with their values on the device. Copies leave them out.
    std::map<uintptr_t, uint64_t> attached{};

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
    /// One that overlaps the range, or that holds its address if it is empty.
    Mapping* find(uintptr_t begin, size_t size);
    /// The one that a pointer is translated by: that which holds its target, or else the nearest whose extended range,
    /// which reaches to its base, does (OpenMP 5.1, 2.21.7.2).
    Mapping* match(uintptr_t pointer);
    void add_base(Mapping& mapping, uintptr_t base);
    Mapping& add(const Mapping& mapping) { return by_end_.emplace(mapping.end, mapping).first->second; }
    void remove(const Mapping& mapping);

private:
    std::map<uintptr_t, Mapping> by_end_;
    /// How many are extended, and a bound on how far.
    size_t extended_ = 0;
    size_t farthest_base_ = 0;
};

}  // namespace softdpu::openmp
