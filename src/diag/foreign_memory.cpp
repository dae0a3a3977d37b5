// SPDX-License-Identifier: Apache-2.0
#include "diag/foreign_memory.hpp"

#include <map>

#include "base/log.hpp"
#include "diag/finding.hpp"
#include "diag/segfault.hpp"

namespace softdpu::diag {
namespace {

struct ForeignRange {
    uintptr_t start;
    size_t length;
};

std::map<const void*, ForeignRange>& foreign_ranges() {
    static auto& ranges = *new std::map<const void*, ForeignRange>;
    return ranges;
}

// A report is not safe in a handler. But such a fault is in the program's own access, not inside malloc or softdpu, and
// the process is about to end.
bool report_touch(uintptr_t address) {
    const auto held = lock();
    for (const auto& [mmap, range] : foreign_ranges()) {
        const uintptr_t offset = address - range.start;
        if (offset >= range.length) continue;
        const CallScope scope(nullptr);
        report(Rule::kImportTouched, {mmap}, "the CPU touched {:#x}, which is byte {} of an imported mmap", address,
               offset);
        break;
    }
    return false;
}

}  // namespace

void watch_foreign(const void* mmap, const void* address, size_t length) {
    add_segfault_hook(report_touch);
    const auto held = lock();
    foreign_ranges()[mmap] = {reinterpret_cast<uintptr_t>(address), length};
}

void unwatch_foreign(const void* mmap) {
    const auto held = lock();
    foreign_ranges().erase(mmap);
}

}  // namespace softdpu::diag
