// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/foreign_memory.hpp"

#include <algorithm>
#include <map>

#include "runtime/base/log.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/diag/segfault.hpp"

namespace softdpu::diag {
namespace {

struct ForeignRange {
    uintptr_t start;
    size_t length;
};

/// Guards the ranges. It is separate from `lock()` because every segmentation fault takes it, and must not wait for a
/// report.
constinit ProcessMutex foreign_mutex;

std::map<const void*, ForeignRange>& foreign_ranges() SOFTDPU_REQUIRES(foreign_mutex) {
    static auto& ranges = *new std::map<const void*, ForeignRange>;
    return ranges;
}

// Reporting is not async-signal-safe. It is done anyway, because such a fault is in the program's own access, not
// inside malloc or softdpu, and the process is about to end.
bool report_touch(uintptr_t address) {
    MutexLock held(foreign_mutex);
    const auto found = std::ranges::find_if(
        foreign_ranges(), [&](const auto& entry) { return address - entry.second.start < entry.second.length; });
    if (found == foreign_ranges().end()) return false;
    const auto [mmap, range] = *found;
    held.unlock();
    const CallScope scope(nullptr);
    report(Rule::kImportTouched, {mmap}, "the CPU touched {:#x}, which is byte {} of an imported mmap", address,
           address - range.start);
    return false;
}

}  // namespace

void watch_foreign(const void* mmap, const void* address, size_t length) {
    add_segfault_hook(report_touch);
    const MutexLock held(foreign_mutex);
    foreign_ranges()[mmap] = {reinterpret_cast<uintptr_t>(address), length};
}

void unwatch_foreign(const void* mmap) {
    const MutexLock held(foreign_mutex);
    foreign_ranges().erase(mmap);
}

}  // namespace softdpu::diag
