// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/registration.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/core/memory/mappings.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/diag/segfault.hpp"

namespace softdpu {
namespace {

/// How many uses of a map ask the kernel, without SOFTDPU_CHECK. Each costs half a microsecond.
constexpr uint32_t kFirstChecks = 256;
/// In nanoseconds. Beside a longer pause between uses, a check costs little.
constexpr int64_t kLongestUncheckedGap = 4000;
/// Where mappings cannot be looked up quickly, a range up to this size is faulted in instead, as a card does.
constexpr size_t kMostPopulated = 4 << 20;
constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ and _WRITE, which older C libraries do not name.
constexpr int kPopulateWrite = 23;

/// Guards the four below. Nothing that holds it touches a program's memory or takes any lock but that of the marks, so
/// the handler of a fault may take it.
constinit ProcessMutex registry_mutex;
constinit IntrusiveQueue<Registration> registry SOFTDPU_GUARDED_BY(registry_mutex);
constinit std::array<Mapping, 1024> loans SOFTDPU_GUARDED_BY(registry_mutex);  // The pages as they were.
constinit size_t loan_count SOFTDPU_GUARDED_BY(registry_mutex) = 0;
constinit uint32_t idle_faults SOFTDPU_GUARDED_BY(registry_mutex) = 0;

void* as_pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

bool has_hole(uintptr_t begin, uintptr_t end) {
    const UndefinedBytesAllowed allowed;
    return ::msync(as_pointer(begin), end - begin, MS_ASYNC) != 0 && errno == ENOMEM;
}

/// A page that can be written can be read.
bool allows(const Mapping& mapping, int needed) {
    return (mapping.protection & ((needed & PROT_WRITE) != 0 ? PROT_WRITE : PROT_READ | PROT_WRITE)) != 0;
}

/// What this thread has spent on asking the kernel, in which it can have remapped nothing.
thread_local int64_t nanoseconds_checking = 0;

int64_t program_nanoseconds() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count() - nanoseconds_checking;
}

void end_loans() SOFTDPU_REQUIRES(registry_mutex) {
    while (loan_count > 0) {
        const Mapping& pages = loans[--loan_count];
        const size_t length = pages.end - pages.begin;
        pages.mapped ? ::mprotect(as_pointer(pages.begin), length, pages.protection)
                     : ::munmap(as_pointer(pages.begin), length);
    }
}

Status fail_hole(uintptr_t address) {
    return fail(DOCA_ERROR_DRIVER, "not all of the range from {:#x} on is mapped in this process", address);
}

}  // namespace

constinit std::atomic<bool> Registration::has_lent_{false};

Status Registration::inspect_pages() {
    const bool writes = (protection_ & PROT_WRITE) != 0;
    const size_t length = end_ - begin_;
    if (!diag::checking() && length <= kMostPopulated && !Mappings(Mappings::Effort::kQuick).at(begin_) &&
        ::madvise(as_pointer(begin_), length, writes ? kPopulateWrite : kPopulateRead) == 0) {
        return has_hole(begin_, end_) ? fail_hole(begin_) : DOCA_SUCCESS;  // An emulator accepts any advice.
    }
    const bool may_mark = diag::checking() || Marks::are_free();
    Mappings mappings(Mappings::Effort::kAny);
    for (uintptr_t at = begin_; at < end_;) {
        const auto mapping = mappings.at(at);
        if (!mapping) return has_hole(begin_, end_) ? fail_hole(begin_) : DOCA_SUCCESS;
        if (!mapping->mapped) return fail_hole(at);
        if (!allows(*mapping, PROT_READ))
            return fail(DOCA_ERROR_DRIVER, "the page at {:#x} cannot be read, so a card cannot pin it", at);
        if (!allows(*mapping, protection_)) {
            return fail(DOCA_ERROR_DRIVER,
                        "the page at {:#x} is read-only, and the mmap allows writing; give it "
                        "DOCA_ACCESS_FLAG_LOCAL_READ_ONLY with doca_mmap_set_permissions",
                        at);
        }
        const uintptr_t first = std::exchange(at, std::min(mapping->end, end_));
        const uintptr_t last = page_floor(at - 1);
        if (mapping->of_file() && ::madvise(as_pointer(last), at - last, kPopulateRead) != 0 && errno == EFAULT)
            return fail(DOCA_ERROR_DRIVER, "the page at {:#x} is past the end of its file, or there is no room for it",
                        last);
        if (marks_.add(*mapping, first, at, may_mark)) check_anew(first, at);
    }
    return DOCA_SUCCESS;
}

/// A program that frees memory, and registers the next that it gets, may yet use the old map.
void Registration::check_anew(uintptr_t begin, uintptr_t end) {
    const MutexLock lock(registry_mutex);
    for (Registration* one = registry.front(); one != nullptr; one = one->queue_next) {
        if (one->begin_ < end && begin < one->end_ && !one->changed_) one->checks_left_ = kFirstChecks;
    }
}

Status Registration::begin(const void* mmap, const void* address, size_t length, bool writable, size_t devices) {
    mmap_ = mmap;
    begin_ = page_floor(reinterpret_cast<uintptr_t>(address));
    end_ = page_ceiling(reinterpret_cast<uintptr_t>(address) + length);
    protection_ = writable ? PROT_READ | PROT_WRITE : PROT_READ;
    if (const Status status = end_ > begin_ ? inspect_pages() : fail_hole(begin_); status != DOCA_SUCCESS) {
        marks_.clear();
        return status;
    }
    locked_.emplace((end_ - begin_) * devices, mmap);  // Each device pins for itself.
    changed_ = false;
    checks_left_ = kFirstChecks;
    shortest_gap_ = kLongestUncheckedGap;
    diag::add_segfault_hook(mend_fault);
    const MutexLock lock(registry_mutex);
    registry.push(*this);
    return DOCA_SUCCESS;
}

void Registration::end() {
    if (!locked_) return;
    locked_.reset();
    {
        const MutexLock lock(registry_mutex);
        checks_left_ = 0;
        registry.remove(*this);
        end_loans();
    }
    marks_.clear();
}

/// Threads that share the map may lose counts, which only adds checks.
bool Registration::take_turn() const {
    if (changed_) return true;
    if (const uint32_t left = checks_left_.load(std::memory_order_relaxed); left > (diag::checking() ? 1 : 0)) {
        checks_left_.store(left - 1);
        if (changed_) checks_left_ = kAlways;  // A fault has come between.
        return true;
    }
    // Replacing a mapping takes time, so a use that follows the last as closely as any did needs no check.
    constexpr int64_t kNanosecondsToRemap = 1000;
    const int64_t now = program_nanoseconds();
    const int64_t gap = std::abs(now - last_use_.exchange(now, std::memory_order_relaxed));
    const int64_t shortest = shortest_gap_.load(std::memory_order_relaxed);
    if (gap < shortest) shortest_gap_.store(gap, std::memory_order_relaxed);
    return gap > kNanosecondsToRemap && (gap > shortest + kNanosecondsToRemap || gap < shortest);
}

Registration::Change Registration::find_change(uintptr_t begin, uintptr_t end, int needed) const {
    Change change = Change::kNone;
    Mappings mappings(changed_ ? Mappings::Effort::kAny : Mappings::Effort::kQuick);
    for (uintptr_t at = begin; at < end;) {
        const auto mapping = mappings.at(at);
        if (!mapping) {
            if (has_hole(page_floor(begin), end)) return Change::kUnmapped;
            return marks_.replaced(at, end, nullptr) ? Change::kReplaced : change;
        }
        if (!mapping->mapped) return Change::kUnmapped;
        if (marks_.replaced(at, std::min(end, mapping->end), &*mapping)) return Change::kReplaced;
        if (!allows(*mapping, needed)) change = Change::kProtected;
        at = mapping->end;
    }
    return change;
}

Status Registration::check(const void* address, size_t length, bool written) const {
    if (length == 0 || !take_turn()) return DOCA_SUCCESS;
    const auto begin = reinterpret_cast<uintptr_t>(address);
    const int needed = written ? PROT_WRITE : PROT_READ;
    const int64_t started = diag::checking() ? program_nanoseconds() : 0;
    const Change change = [&] {
        if (!has_lent()) return find_change(begin, begin + length, needed);
        const MutexLock lock(registry_mutex);
        end_loans();  // Lent pages would hide the change.
        return find_change(begin, begin + length, needed);
    }();
    if (change == Change::kNone) {
        if (diag::checking()) nanoseconds_checking += program_nanoseconds() - started;
        return DOCA_SUCCESS;
    }

    changed_ = true;
    checks_left_ = kAlways;
    const char* role = written ? "destination" : "source";
    const char* what = change == Change::kUnmapped   ? "unmapped"
                       : change == Change::kReplaced ? "mapped anew"
                                                     : "protected";
    diag::report(diag::Rule::kMemoryRemapped, {mmap_},
                 "the {} bytes at {} are a task's {}, and memory there was {} after its mmap started", length, address,
                 role, what);
    if (change == Change::kProtected) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_IO_FAILED,
                "memory of the {} was {} after doca_mmap_start, so the pages that a card would use are gone", role,
                what);
}

void Registration::take_back_pages() {
    const MutexLock lock(registry_mutex);
    end_loans();
}

bool Registration::lend_pages(uintptr_t address) const {
    const MutexLock lock(registry_mutex);
    auto pages = Mappings(Mappings::Effort::kAny).at(address);
    if (!pages) return false;
    // Another thread has just lent them, or else the fault has a cause that lending does not mend.
    constexpr uint32_t kMostIdleFaults = 1000;
    if (pages->mapped && allows(*pages, protection_)) return ++idle_faults < kMostIdleFaults;
    if (pages->of_file() && marks_.is_other_file(address, *pages)) return false;

    if (loan_count == loans.size()) end_loans();  // Those that are still needed fault again.
    pages->begin = std::max(pages->begin, begin_);
    pages->end = std::min(pages->end, end_);
    void* start = as_pointer(pages->begin);
    const size_t length = pages->end - pages->begin;
    constexpr int kIntoHole = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (pages->mapped ? ::mprotect(start, length, pages->protection | protection_) != 0
                      : ::mmap(start, length, protection_, kIntoHole, -1, 0) != start) {
        return false;
    }
    loans[loan_count++] = *pages;
    idle_faults = 0;
    return true;
}

bool Registration::mend_fault(uintptr_t address) {
    if (current_subject == nullptr) return false;  // The program's own access.
    const MutexLock lock(registry_mutex);
    const Registration* widest = nullptr;
    for (Registration* one = registry.front(); one != nullptr; one = one->queue_next) {
        if (address < one->begin_ || address >= one->end_) continue;
        one->changed_ = true;
        one->checks_left_ = kAlways;
        if (widest == nullptr || one->protection_ > widest->protection_) widest = one;
    }
    if (widest == nullptr) return false;
    has_lent_ = true;
    return widest->lend_pages(address);
}

}  // namespace softdpu
