// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>

namespace softdpu::diag {

/// Called on the faulting thread. Returns true if it has resolved the fault, so that the access can be retried.
using SegfaultHook = bool (*)(uintptr_t address);

/// The first call installs a handler of SIGSEGV and SIGBUS. A fault that no hook resolves goes on to the handler that
/// was there before. Adding a hook again does nothing.
void add_segfault_hook(SegfaultHook hook);

/// If another handler of SIGSEGV has replaced ours, runs the hooks in front of that one too. This works once in a
/// process. Call `add_segfault_hook` first.
void reclaim_segfaults();

/// Whether this thread's faults would reach our handler first. The program may replace it, or block the signals, at any
/// time, so this makes three system calls. False under a checker, which would report the faults that we survive.
bool can_catch_faults();

/// Calls `access(argument)`, and returns false if that faults. It must hold no lock and no object with a destructor.
/// Needs `can_catch_faults`.
bool try_access(void (*access)(void*), void* argument);

template <class Access>
bool try_access(Access access) {
    return try_access([](void* argument) { (*static_cast<Access*>(argument))(); }, &access);
}

/// Reports a segmentation fault in this range, which is in another process, as a CPU access to the imported `mmap`.
void watch_foreign(const void* mmap, const void* address, size_t length);
void unwatch_foreign(const void* mmap);

}  // namespace softdpu::diag
