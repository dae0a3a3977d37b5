// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace softdpu::diag {

/// Looks at a fault on the thread that caused it. Returns whether the access should be tried again.
using SegfaultHook = bool (*)(uintptr_t address);

/// The first call installs a handler of SIGSEGV and SIGBUS. A fault that no hook mends goes on to the handler that was
/// there before. Adding a hook again does nothing.
void add_segfault_hook(SegfaultHook hook);

/// `memcpy` that gives false in place of a fault. Nothing, unless that handler is the first to get faults.
std::optional<bool> copy_under_handler(void* to, const void* from, size_t size);

}  // namespace softdpu::diag
