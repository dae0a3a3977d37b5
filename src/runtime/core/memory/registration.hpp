// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <optional>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/status.hpp"
#include "runtime/core/memory/mapping_tracker.hpp"

namespace softdpu {

/// Emulates a card's pinning of a started mmap's pages.
///
/// A card keeps the pinned pages even if the program unmaps or protects them. Our tasks use the virtual addresses, and
/// get no notice of a change. So the first tasks check with the kernel, and if a later task faults, the handler patches
/// the pages (maps or unprotects them) until the task ends. If they were only protected, the task gets the same result
/// as on a card. Otherwise it fails.
class Registration : public QueueLinks<Registration> {
public:
    ~Registration() { end(); }

    /// DRIVER if a card could not pin the pages. `mmap` is the handle that findings name.
    Status begin(const void* mmap, const void* address, size_t length, bool writable, size_t devices);
    void end();

    /// Whether a task should call `check`.
    bool wants_check() const { return checks_left_.load(std::memory_order_relaxed) != 0; }
    /// Reports a finding if the mapping of these bytes has changed since `begin`. IO_FAILED if the pages are gone.
    Status check(const void* address, size_t length, bool written) const;

    /// Whether a fault has ever patched pages in this process. From then on, each task must call `undo_patches` and
    /// then `check` as it ends.
    static bool has_patched_pages() { return has_patched_pages_.load(std::memory_order_relaxed); }
    static void undo_patches();

private:
    enum class Change : uint8_t { kNone, kProtected, kReplaced, kUnmapped };
    struct LockedMemory {
        size_t bytes;
        OwnerProcess origin;
    };
    static constexpr uint32_t kAlways = UINT32_MAX;

    Status inspect_pages();
    static void restart_checks(uintptr_t begin, uintptr_t end);
    Change find_change(uintptr_t begin, uintptr_t end, int needed) const;
    bool should_check() const;
    static bool handle_fault(uintptr_t address);
    bool patch_pages(uintptr_t address) const;

    static constinit std::atomic<bool> has_patched_pages_;

    mutable std::atomic<uint32_t> checks_left_{0};
    mutable std::atomic<bool> changed_{false};
    mutable std::atomic<int64_t> last_use_{0};
    mutable std::atomic<int64_t> shortest_gap_{0};
    const void* mmap_ = nullptr;
    uintptr_t begin_ = 0;  // Rounded out to whole pages.
    uintptr_t end_ = 0;
    int protection_ = 0;
    MappingTracker tracker_;
    std::optional<LockedMemory> locked_;  // Set between `begin` and `end`.
};

}  // namespace softdpu
