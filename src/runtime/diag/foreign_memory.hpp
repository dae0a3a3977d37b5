// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

namespace softdpu::diag {

/// The range is another process's, so a fault on it is the CPU touching the imported `mmap`.
void watch_foreign(const void* mmap, const void* address, size_t length);
void unwatch_foreign(const void* mmap);

}  // namespace softdpu::diag
