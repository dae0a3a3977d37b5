// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/locked_memory.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <fstream>

#include "runtime/diag/finding.hpp"

namespace softdpu {
namespace {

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

}  // namespace

LockedMemory::LockedMemory(size_t bytes, const void* mmap) : bytes_(bytes) {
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

LockedMemory::~LockedMemory() {
    if (!origin_.inherited()) locked_bytes -= bytes_;
}

}  // namespace softdpu
