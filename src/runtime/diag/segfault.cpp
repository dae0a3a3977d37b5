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
struct sigaction earlier_actions[2];
__thread sigjmp_buf* volatile escape __attribute__((tls_model("initial-exec")));

struct sigaction& earlier_action_for(int number) { return earlier_actions[number == SIGBUS ? 1 : 0]; }

bool is_mended(uintptr_t address) {
    const int saved_errno = errno;
    bool mended = false;
    for (const SegfaultHook hook : segfault_hooks) mended = mended || (hook != nullptr && hook(address));
    errno = saved_errno;
    return mended;
}

void on_segfault(int number, siginfo_t* fault, void* context) {
    if (fault->si_code > 0 && escape != nullptr) {
        ::pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
        ::siglongjmp(*escape, 1);  // NOLINT(cert-err52-cpp): it leaves only memcpy.
    }
    if (number == SIGSEGV && fault->si_code > 0 && is_mended(reinterpret_cast<uintptr_t>(fault->si_addr))) return;
    const struct sigaction& earlier_action = earlier_action_for(number);
    if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN ||
        (earlier_action.sa_flags & SA_RESETHAND) != 0) {
        ::sigaction(number, &earlier_action, nullptr);  // The access comes again.
        if (fault->si_code <= 0) static_cast<void>(::raise(number));
    } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
        earlier_action.sa_sigaction(number, fault, context);
    } else {
        earlier_action.sa_handler(number);
    }
}

bool handler_is_first(int number) {
    struct sigaction action{};
    return ::sigaction(number, nullptr, &action) == 0 && action.sa_sigaction == on_segfault;
}

void install_handler(int number) {
    struct sigaction& earlier_action = earlier_action_for(number);
    ::sigaction(number, nullptr, &earlier_action);
    // The earlier handler may count on its mask and its flags.
    struct sigaction action = earlier_action;
    action.sa_sigaction = on_segfault;
    action.sa_flags = (earlier_action.sa_flags & (SA_NODEFER | SA_RESTART)) | SA_SIGINFO | SA_ONSTACK;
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

std::optional<bool> copy_under_handler(void* to, const void* from, size_t size) {
    if (!handler_is_first(SIGSEGV) || !handler_is_first(SIGBUS)) return std::nullopt;
    sigjmp_buf here;
    if (sigsetjmp(here, 0) != 0) return escape = nullptr, false;  // NOLINT(cert-err52-cpp)
    escape = &here;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    std::memcpy(to, from, size);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    escape = nullptr;
    return true;
}

}  // namespace softdpu::diag
