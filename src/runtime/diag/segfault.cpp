// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/segfault.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstring>

namespace softdpu::diag {
namespace {

constinit std::array<std::atomic<SegfaultHook>, 2> segfault_hooks{};
struct sigaction previous_actions[2];
__thread sigjmp_buf* volatile copy_recovery __attribute__((tls_model("initial-exec")));

struct sigaction& previous_action_for(int number) { return previous_actions[number == SIGBUS ? 1 : 0]; }

bool is_resolved(uintptr_t address) {
    const int saved_errno = errno;
    bool resolved = false;
    for (const SegfaultHook hook : segfault_hooks) resolved = resolved || (hook != nullptr && hook(address));
    errno = saved_errno;
    return resolved;
}

void on_segfault(int number, siginfo_t* fault, void* context) {
    if (fault->si_code > 0 && copy_recovery != nullptr) {
        ::pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
        ::siglongjmp(*copy_recovery, 1);  // NOLINT(cert-err52-cpp): it leaves only memcpy.
    }
    if (number == SIGSEGV && fault->si_code > 0 && is_resolved(reinterpret_cast<uintptr_t>(fault->si_addr))) return;
    const struct sigaction& previous_action = previous_action_for(number);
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

bool handler_is_first(int number) {
    struct sigaction action{};
    return ::sigaction(number, nullptr, &action) == 0 && action.sa_sigaction == on_segfault;
}

void install_handler(int number) {
    struct sigaction& previous_action = previous_action_for(number);
    ::sigaction(number, nullptr, &previous_action);
    // The earlier handler may rely on its mask and its flags.
    struct sigaction action = previous_action;
    action.sa_sigaction = on_segfault;
    action.sa_flags = (previous_action.sa_flags & (SA_NODEFER | SA_RESTART)) | SA_SIGINFO | SA_ONSTACK;
    ::sigaction(number, &action, nullptr);
}

}  // namespace

void add_segfault_hook(SegfaultHook hook) {
    for (std::atomic<SegfaultHook>& slot : segfault_hooks) {
        SegfaultHook found = nullptr;
        if (slot.compare_exchange_strong(found, hook)) {
            if (&slot != segfault_hooks.data()) return;
            for (const int number : {SIGSEGV, SIGBUS}) install_handler(number);
            return;
        }
        if (found == hook) return;
    }
}

std::optional<bool> try_memcpy(void* to, const void* from, size_t size) {
    if (!handler_is_first(SIGSEGV) || !handler_is_first(SIGBUS)) return std::nullopt;
    sigjmp_buf recovery;
    if (sigsetjmp(recovery, 0) != 0) return copy_recovery = nullptr, false;  // NOLINT(cert-err52-cpp)
    copy_recovery = &recovery;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    std::memcpy(to, from, size);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    copy_recovery = nullptr;
    return true;
}

}  // namespace softdpu::diag
