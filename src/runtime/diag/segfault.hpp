// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace softdpu::diag {

/// Called on the faulting thread. Returns true if it has resolved the fault, so that the access can be retried.
using SegfaultHook = bool (*)(uintptr_t address);

/// The first call installs a handler of SIGSEGV and SIGBUS. A fault that no hook resolves goes on to the handler that
/// was there before. Adding a hook again does nothing.
void add_segfault_hook(SegfaultHook hook);

/// A `memcpy` that returns false if it faults. Returns nothing, without copying, unless our handler gets faults first.
std::optional<bool> try_memcpy(void* to, const void* from, size_t size);

/// Reports a segmentation fault in this range, which is in another process, as a CPU access to the imported `mmap`.
void watch_foreign(const void* mmap, const void* address, size_t length);
void unwatch_foreign(const void* mmap);

}  // namespace softdpu::diag
