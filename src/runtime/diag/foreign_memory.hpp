// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

namespace softdpu::diag {

/// Reports a segmentation fault in this range, which is in another process, as a CPU access to the imported `mmap`.
void watch_foreign(const void* mmap, const void* address, size_t length);
void unwatch_foreign(const void* mmap);

}  // namespace softdpu::diag
