// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <vector>

#include "runtime/base/vma.hpp"

namespace softdpu {

/// Detects that the mappings under a registration were replaced by others at the same addresses.
///
/// A file mapping is identified by its inode and offset. An anonymous one is marked with a NUMA policy, the only
/// attribute that is cheap to read and affects neither its pages nor its use. Whole mappings are marked, so that none
/// is split, and only while registered, since the kernel does not merge a marked mapping with an unmarked one.
class MappingTracker {
public:
    MappingTracker() = default;
    MappingTracker(const MappingTracker&) = delete;
    MappingTracker& operator=(const MappingTracker&) = delete;
    ~MappingTracker() { clear(); }

    /// Whether the machine has one NUMA node, and so a policy changes nothing at all.
    static bool marking_is_harmless();

    struct Survey {
        /// In order. They stop short of the range's end at a hole, or if they cannot be looked up.
        std::vector<Vma> mappings;
        /// Whether one has replaced a mapping that is still marked.
        bool displaces = false;
    };
    /// Looks up the mappings from `begin` to `end`, and tracks them. A policy that the program has set serves as the
    /// mark. An anonymous mapping is not tracked without `may_mark`, or if the kernel has no NUMA policies.
    Survey track(uintptr_t begin, uintptr_t end, bool may_mark);
    void clear();

    /// Whether any byte from `begin` to `end` is known to be in another mapping now. `now` is the VMA that holds them
    /// all, or null if it cannot be looked up.
    bool replaced(uintptr_t begin, uintptr_t end, const Vma* now) const;
    /// `replaced` for file mappings only. Safe in a signal handler.
    bool is_other_file(uintptr_t address, const Vma& now) const;

    class PolicyMark;

private:
    struct TrackedRange {
        uintptr_t end;
        FileBacking file;
        bool marked;
        /// The serial number of the process's latest mark when this range was added.
        uint64_t serial;
    };

    bool add(const Vma& mapping, uintptr_t begin, uintptr_t end, bool may_mark);
    std::vector<TrackedRange>::const_iterator range_at(uintptr_t address) const;

    std::vector<TrackedRange> ranges_;
    std::vector<std::shared_ptr<PolicyMark>> marks_;
};

}  // namespace softdpu
