// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <optional>

#include "runtime/base/intrusive_queue.hpp"
#include "runtime/base/status.hpp"
#include "runtime/core/memory/locked_memory.hpp"
#include "runtime/core/memory/marks.hpp"

namespace softdpu {

/// Stands in for a card's pinning of a started mmap's pages.
///
/// A card keeps those pages, whatever the program then does to their addresses. Here tasks go through the addresses,
/// and nothing tells of a change. So the first tasks ask the kernel, and a later one that faults is lent the pages that
/// it lacks until it ends. Lent pages that were only protected give a card's result; otherwise the task fails.
class Registration : public QueueLinks<Registration> {
public:
    Registration() = default;
    Registration(const Registration&) = delete;
    Registration& operator=(const Registration&) = delete;
    ~Registration() { end(); }

    /// DRIVER if a card could not pin the pages. `mmap` is the handle that findings name.
    Status begin(const void* mmap, const void* address, size_t length, bool writable, size_t devices);
    void end();

    /// Whether a task should call `check`.
    bool wants_check() const { return checks_left_.load(std::memory_order_relaxed) != 0; }
    /// Reports it if these bytes have changed since `begin`. IO_FAILED if their pages are out of reach.
    Status check(const void* address, size_t length, bool written) const;

    /// Whether pages were ever lent in this process. From then on each task that ends must call `take_back_pages`, and
    /// then `check`.
    static bool has_lent() { return has_lent_.load(std::memory_order_relaxed); }
    static void take_back_pages();

private:
    enum class Change : uint8_t { kNone, kProtected, kReplaced, kUnmapped };
    static constexpr uint32_t kAlways = UINT32_MAX;

    Status inspect_pages();
    static void check_anew(uintptr_t begin, uintptr_t end);
    Change find_change(uintptr_t begin, uintptr_t end, int needed) const;
    bool take_turn() const;
    static bool mend_fault(uintptr_t address);
    bool lend_pages(uintptr_t address) const;

    static constinit std::atomic<bool> has_lent_;

    mutable std::atomic<uint32_t> checks_left_{0};
    mutable std::atomic<bool> changed_{false};
    mutable std::atomic<int64_t> last_use_{0};
    mutable std::atomic<int64_t> shortest_gap_{0};
    const void* mmap_ = nullptr;
    uintptr_t begin_ = 0;  // Whole pages.
    uintptr_t end_ = 0;
    int protection_ = 0;
    Marks marks_;
    std::optional<LockedMemory> locked_;  // From `begin` to `end`.
};

}  // namespace softdpu
