// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/segfault.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <map>

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/log.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::diag {
namespace {

constinit std::array<std::atomic<SegfaultHook>, 3> segfault_hooks{};
constinit std::atomic<bool> handlers_installed{false};
struct sigaction previous_actions[2];
struct sigaction displaced_action;
__thread sigjmp_buf* volatile copy_recovery __attribute__((tls_model("initial-exec")));

struct sigaction& previous_action_for(int number) { return previous_actions[number == SIGBUS ? 1 : 0]; }

bool is_resolved(uintptr_t address) {
    const int saved_errno = errno;
    bool resolved = false;
    for (const SegfaultHook hook : segfault_hooks) resolved = resolved || (hook != nullptr && hook(address));
    errno = saved_errno;
    return resolved;
}

void handle(int number, siginfo_t* fault, void* context, const struct sigaction& previous_action) {
    if (fault->si_code > 0 && copy_recovery != nullptr) {
        ::pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
        ::siglongjmp(*copy_recovery, 1);  // NOLINT(cert-err52-cpp): it leaves only a plain copy.
    }
    if (number == SIGSEGV && fault->si_code > 0 && is_resolved(reinterpret_cast<uintptr_t>(fault->si_addr))) return;
    if (previous_action.sa_handler == SIG_DFL || previous_action.sa_handler == SIG_IGN ||
        (previous_action.sa_flags & SA_RESETHAND) != 0) {
        ::sigaction(number, &previous_action, nullptr);  // The access is retried, and faults under that action.
        if (fault->si_code <= 0) static_cast<void>(::raise(number));
    } else if ((previous_action.sa_flags & SA_SIGINFO) != 0) {
        previous_action.sa_sigaction(number, fault, context);
    } else {
        previous_action.sa_handler(number);
    }
}

using Handler = void (*)(int, siginfo_t*, void*);

void on_segfault(int number, siginfo_t* fault, void* context) {
    handle(number, fault, context, previous_action_for(number));
}

/// A handler of its own, since the one that it displaces may pass faults on to `on_segfault`.
void on_reclaimed_segfault(int number, siginfo_t* fault, void* context) {
    handle(number, fault, context, displaced_action);
}

bool handler_is_first(int number) {
    struct sigaction action{};
    return ::sigaction(number, nullptr, &action) == 0 && action.sa_sigaction == on_segfault;
}

void install_handler(int number, Handler handler, struct sigaction& previous_action) {
    ::sigaction(number, nullptr, &previous_action);
    // The earlier handler may rely on its mask and its flags.
    struct sigaction action = previous_action;
    action.sa_sigaction = handler;
    action.sa_flags = (previous_action.sa_flags & (SA_NODEFER | SA_RESTART)) | SA_SIGINFO | SA_ONSTACK;
    ::sigaction(number, &action, nullptr);
}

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

void add_segfault_hook(SegfaultHook hook) {
    for (std::atomic<SegfaultHook>& slot : segfault_hooks) {
        SegfaultHook found = nullptr;
        if (slot.compare_exchange_strong(found, hook)) {
            if (&slot != segfault_hooks.data()) return;
            for (const int number : {SIGSEGV, SIGBUS})
                install_handler(number, on_segfault, previous_action_for(number));
            handlers_installed = true;
            return;
        }
        if (found == hook) return;
    }
}

void reclaim_segfaults() {
    static constinit std::atomic<bool> reclaimed{false};
    if (handlers_installed && !reclaimed && !handler_is_first(SIGSEGV) && !reclaimed.exchange(true))
        install_handler(SIGSEGV, on_reclaimed_segfault, displaced_action);
}

bool can_catch_faults() {
    sigset_t blocked;
    return !under_valgrind() && !under_sanitizer() && handler_is_first(SIGSEGV) && handler_is_first(SIGBUS) &&
           ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked) == 0 && sigismember(&blocked, SIGSEGV) == 0 &&
           sigismember(&blocked, SIGBUS) == 0;
}

bool try_access(void (*access)(void*), void* argument) {
    sigjmp_buf recovery;
    if (sigsetjmp(recovery, 0) != 0) return copy_recovery = nullptr, false;  // NOLINT(cert-err52-cpp)
    copy_recovery = &recovery;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    access(argument);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    copy_recovery = nullptr;
    return true;
}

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
