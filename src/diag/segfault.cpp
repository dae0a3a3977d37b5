// SPDX-License-Identifier: Apache-2.0
#include "diag/segfault.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

namespace softdpu::diag {
namespace {

constinit std::array<std::atomic<SegfaultHook>, 2> segfault_hooks{};
struct sigaction earlier_action;

bool is_mended(uintptr_t address) {
    const int saved_errno = errno;
    bool mended = false;
    for (const SegfaultHook hook : segfault_hooks) mended = mended || (hook != nullptr && hook(address));
    errno = saved_errno;
    return mended;
}

void on_segfault(int number, siginfo_t* fault, void* context) {
    if (fault->si_code > 0 && is_mended(reinterpret_cast<uintptr_t>(fault->si_addr))) return;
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

void install_segfault_handler() {
    ::sigaction(SIGSEGV, nullptr, &earlier_action);
    // The earlier handler may count on its mask and its flags.
    struct sigaction action = earlier_action;
    action.sa_sigaction = on_segfault;
    action.sa_flags = (earlier_action.sa_flags & (SA_NODEFER | SA_RESTART)) | SA_SIGINFO | SA_ONSTACK;
    ::sigaction(SIGSEGV, &action, nullptr);
}

}  // namespace

void add_segfault_hook(SegfaultHook hook) {
    for (std::atomic<SegfaultHook>& slot : segfault_hooks) {
        SegfaultHook found = nullptr;
        if (slot.compare_exchange_strong(found, hook)) {
            if (&slot == segfault_hooks.data()) install_segfault_handler();
            return;
        }
        if (found == hook) return;
    }
}

}  // namespace softdpu::diag
