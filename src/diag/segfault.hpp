// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>

namespace softdpu::diag {

/// Looks at a fault on the thread that caused it. Returns whether the access should be tried again.
using SegfaultHook = bool (*)(uintptr_t address);

/// The first call installs a handler of SIGSEGV. A fault that no hook mends goes on to the handler that was there
/// before. Adding a hook again does nothing.
void add_segfault_hook(SegfaultHook hook);

}  // namespace softdpu::diag
