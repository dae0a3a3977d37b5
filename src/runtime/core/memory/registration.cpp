// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/registration.hpp"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <fstream>

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/diag/segfault.hpp"

namespace softdpu {
namespace {

/// Without SOFTDPU_CHECK, only a map's first uses are checked with the kernel. Each check costs half a microsecond.
constexpr uint32_t kFirstChecks = 256;
/// In nanoseconds. After a longer pause between uses, a check costs little in proportion.
constexpr int64_t kLongestUncheckedGap = 4000;
/// Where mappings cannot be looked up quickly, a range up to this size is faulted in instead, as a card does.
constexpr size_t kMaxPopulated = 4 << 20;
constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ and _WRITE, which older C libraries do not name.
constexpr int kPopulateWrite = 23;

/// No holder of this lock touches the program's memory or takes another lock, except MappingTracker's. That makes it
/// safe to take in the fault handler.
constinit ProcessMutex registrations_mutex;
constinit IntrusiveQueue<Registration> active_registrations SOFTDPU_GUARDED_BY(registrations_mutex);
constinit std::array<Vma, 1024> patches SOFTDPU_GUARDED_BY(registrations_mutex);  // The state before each patch.
constinit size_t patch_count SOFTDPU_GUARDED_BY(registrations_mutex) = 0;
constinit uint32_t spurious_faults SOFTDPU_GUARDED_BY(registrations_mutex) = 0;

void* as_pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

bool has_hole(uintptr_t begin, uintptr_t end) {
    const UndefinedBytesAllowed allowed;
    return ::msync(as_pointer(begin), end - begin, MS_ASYNC) != 0 && errno == ENOMEM;
}

/// A page that can be written can be read.
bool allows(const Vma& mapping, int needed) {
    return (mapping.protection & ((needed & PROT_WRITE) != 0 ? PROT_WRITE : PROT_READ | PROT_WRITE)) != 0;
}

/// The time that this thread has spent in checks, during which it cannot have remapped anything.
thread_local int64_t nanoseconds_checking = 0;

int64_t program_nanoseconds() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count() - nanoseconds_checking;
}

void revert_patches() SOFTDPU_REQUIRES(registrations_mutex) {
    while (patch_count > 0) {
        const Vma& pages = patches[--patch_count];
        const size_t length = pages.end - pages.begin;
        pages.mapped ? ::mprotect(as_pointer(pages.begin), length, pages.protection)
                     : ::munmap(as_pointer(pages.begin), length);
    }
}

Status fail_hole(uintptr_t address) {
    return fail(DOCA_ERROR_DRIVER, "not all of the range from {:#x} on is mapped in this process", address);
}

/// The bytes that a card would have pinned. Nothing really is, so programs still run where RLIMIT_MEMLOCK is low.
constinit std::atomic<size_t> locked_bytes{0};
constinit std::atomic<bool> limit_reported{false};

/// The kernel's count of pinned memory restarts at 0 in a forked child.
[[gnu::constructor]] void reset_count_at_fork() {
    keep_forever(new Hook(ProcessEvent::kForked, [] { locked_bytes = 0; }));
}

/// The kernel honours CAP_IPC_LOCK only in the initial user namespace, which is the one that maps every user.
bool may_lock_any_amount() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    if (::syscall(SYS_capget, &header, sets.data()) != 0 || (sets[0].effective & 1U << CAP_IPC_LOCK) == 0) return false;
    static const bool kInFirstNamespace = [] {
        uint64_t inside = 0;
        uint64_t outside = 0;
        uint64_t count = 0;
        return !(std::ifstream("/proc/self/uid_map") >> inside >> outside >> count) || count == UINT32_MAX;
    }();
    return kInFirstNamespace;
}

/// Adds to `locked_bytes`, and reports when they exceed the limit.
void count_locked_bytes(size_t bytes, const void* mmap) {
    const size_t total = locked_bytes += bytes;
    if (!diag::checking(diag::Rule::kLockedMemoryLimit) || limit_reported) return;
    rlimit limit{};
    if (::getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || total <= limit.rlim_cur || may_lock_any_amount()) return;
    // softdpu's own programs and runtimes never run on a card.
    if (diag::is_own_call() || limit_reported.exchange(true)) return;
    diag::report(
        diag::Rule::kLockedMemoryLimit, {mmap},
        "a card would refuse this mmap: it pins {} KiB for it, {} KiB with the others, and RLIMIT_MEMLOCK is {} KiB",
        bytes >> 10, total >> 10, limit.rlim_cur >> 10);
}

}  // namespace

constinit std::atomic<bool> Registration::has_patched_pages_{false};

Status Registration::inspect_pages() {
    const bool writes = (protection_ & PROT_WRITE) != 0;
    const size_t length = end_ - begin_;
    if (!diag::checking() && length <= kMaxPopulated && !VmaReader(VmaReader::Method::kQueryOnly).at(begin_) &&
        ::madvise(as_pointer(begin_), length, writes ? kPopulateWrite : kPopulateRead) == 0) {
        return has_hole(begin_, end_) ? fail_hole(begin_) : DOCA_SUCCESS;  // An emulator accepts any advice.
    }
    const bool may_mark = diag::checking() || MappingTracker::marking_is_harmless();
    const MappingTracker::Survey survey = tracker_.track(begin_, end_, may_mark);
    if (survey.displaces) restart_checks(begin_, end_);
    uintptr_t at = begin_;
    for (const Vma& mapping : survey.mappings) {
        if (!mapping.mapped) return fail_hole(at);
        if (!allows(mapping, PROT_READ))
            return fail(DOCA_ERROR_DRIVER, "the page at {:#x} cannot be read, so a card cannot pin it", at);
        if (!allows(mapping, protection_)) {
            return fail(DOCA_ERROR_DRIVER,
                        "the page at {:#x} is read-only, and the mmap allows writing; give it "
                        "DOCA_ACCESS_FLAG_LOCAL_READ_ONLY with doca_mmap_set_permissions",
                        at);
        }
        at = std::min(mapping.end, end_);
        const uintptr_t last = page_floor(at - 1);
        if (mapping.is_file_backed() && ::madvise(as_pointer(last), at - last, kPopulateRead) != 0 && errno == EFAULT)
            return fail(DOCA_ERROR_DRIVER, "the page at {:#x} is past the end of its file, or there is no room for it",
                        last);
    }
    return at < end_ && has_hole(begin_, end_) ? fail_hole(begin_) : DOCA_SUCCESS;
}

/// Restarts the checks of the registrations in this range. A program may free memory, register new memory at the same
/// address, and still use the old map.
void Registration::restart_checks(uintptr_t begin, uintptr_t end) {
    const MutexLock lock(registrations_mutex);
    for (Registration* entry = active_registrations.front(); entry != nullptr; entry = entry->queue_next) {
        if (entry->begin_ < end && begin < entry->end_ && !entry->changed_) entry->checks_left_ = kFirstChecks;
    }
}

Status Registration::begin(const void* mmap, const void* address, size_t length, bool writable, size_t devices) {
    mmap_ = mmap;
    begin_ = page_floor(reinterpret_cast<uintptr_t>(address));
    end_ = page_ceiling(reinterpret_cast<uintptr_t>(address) + length);
    protection_ = writable ? PROT_READ | PROT_WRITE : PROT_READ;
    if (const Status status = end_ > begin_ ? inspect_pages() : fail_hole(begin_); status != DOCA_SUCCESS) {
        tracker_.clear();
        return status;
    }
    locked_ = {(end_ - begin_) * devices, {}};  // Each device pins for itself.
    count_locked_bytes(locked_->bytes, mmap);
    changed_ = false;
    checks_left_ = kFirstChecks;
    shortest_gap_ = kLongestUncheckedGap;
    diag::add_segfault_hook(handle_fault);
    const MutexLock lock(registrations_mutex);
    active_registrations.push(*this);
    return DOCA_SUCCESS;
}

void Registration::end() {
    if (!locked_) return;
    if (!locked_->origin.inherited()) locked_bytes -= locked_->bytes;
    locked_.reset();
    {
        const MutexLock lock(registrations_mutex);
        checks_left_ = 0;
        active_registrations.remove(*this);
        revert_patches();
    }
    tracker_.clear();
}

/// Whether to check this use. Threads that share the map may lose decrements, which only adds checks.
bool Registration::should_check() const {
    if (changed_) return true;
    if (const uint32_t left = checks_left_.load(std::memory_order_relaxed); left > (diag::checking() ? 1 : 0)) {
        checks_left_.store(left - 1);
        if (changed_) checks_left_ = kAlways;  // A fault has raced with the store.
        return true;
    }
    // Replacing a mapping takes time, so skip the check if the gap since the last use is about the shortest seen.
    constexpr int64_t kNanosecondsToRemap = 1000;
    const int64_t now = program_nanoseconds();
    const int64_t gap = std::abs(now - last_use_.exchange(now, std::memory_order_relaxed));
    const int64_t shortest = shortest_gap_.load(std::memory_order_relaxed);
    if (gap < shortest) shortest_gap_.store(gap, std::memory_order_relaxed);
    return gap > kNanosecondsToRemap && (gap > shortest + kNanosecondsToRemap || gap < shortest);
}

Registration::Change Registration::find_change(uintptr_t begin, uintptr_t end, int needed) const {
    Change change = Change::kNone;
    VmaReader vmas(changed_ ? VmaReader::Method::kQueryOrParse : VmaReader::Method::kQueryOnly);
    for (uintptr_t at = begin; at < end;) {
        const auto mapping = vmas.at(at);
        if (!mapping) {
            if (has_hole(page_floor(begin), end)) return Change::kUnmapped;
            return tracker_.replaced(at, end, nullptr) ? Change::kReplaced : change;
        }
        if (!mapping->mapped) return Change::kUnmapped;
        if (tracker_.replaced(at, std::min(end, mapping->end), &*mapping)) return Change::kReplaced;
        if (!allows(*mapping, needed)) change = Change::kProtected;
        at = mapping->end;
    }
    return change;
}

Status Registration::check(const void* address, size_t length, bool written) const {
    if (length == 0 || !should_check()) return DOCA_SUCCESS;
    const auto begin = reinterpret_cast<uintptr_t>(address);
    const int needed = written ? PROT_WRITE : PROT_READ;
    const int64_t started = diag::checking() ? program_nanoseconds() : 0;
    const Change change = [&] {
        if (!has_patched_pages()) return find_change(begin, begin + length, needed);
        const MutexLock lock(registrations_mutex);
        revert_patches();  // Patched pages would hide the change.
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

void Registration::undo_patches() {
    const MutexLock lock(registrations_mutex);
    revert_patches();
}

bool Registration::patch_pages(uintptr_t address) const {
    const MutexLock lock(registrations_mutex);
    auto pages = VmaReader(VmaReader::Method::kQueryOrParse).at(address);
    if (!pages) return false;
    // The pages are accessible: another thread has just patched them, or the fault has a cause that no patch can fix.
    constexpr uint32_t kMaxSpuriousFaults = 1000;
    if (pages->mapped && allows(*pages, protection_)) return ++spurious_faults < kMaxSpuriousFaults;
    if (pages->is_file_backed() && tracker_.is_other_file(address, *pages)) return false;

    if (patch_count == patches.size()) revert_patches();  // Pages that are still needed will fault again.
    pages->begin = std::max(pages->begin, begin_);
    pages->end = std::min(pages->end, end_);
    void* start = as_pointer(pages->begin);
    const size_t length = pages->end - pages->begin;
    constexpr int kIntoHole = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (pages->mapped ? ::mprotect(start, length, pages->protection | protection_) != 0
                      : ::mmap(start, length, protection_, kIntoHole, -1, 0) != start) {
        return false;
    }
    patches[patch_count++] = *pages;
    spurious_faults = 0;
    return true;
}

bool Registration::handle_fault(uintptr_t address) {
    if (current_subject == nullptr) return false;  // The program's own access.
    const MutexLock lock(registrations_mutex);
    const Registration* widest = nullptr;
    for (Registration* entry = active_registrations.front(); entry != nullptr; entry = entry->queue_next) {
        if (address < entry->begin_ || address >= entry->end_) continue;
        entry->changed_ = true;
        entry->checks_left_ = kAlways;
        if (widest == nullptr || entry->protection_ > widest->protection_) widest = entry;
    }
    if (widest == nullptr) return false;
    has_patched_pages_ = true;
    return widest->patch_pages(address);
}

}  // namespace softdpu
