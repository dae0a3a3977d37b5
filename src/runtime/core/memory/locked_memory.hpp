// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

#include "runtime/base/life_cycle.hpp"

namespace softdpu {

/// Counts the bytes that a card would pin, and reports when they exceed RLIMIT_MEMLOCK. Nothing is really pinned, so
/// programs still run where the limit is low.
class LockedMemory {
public:
    LockedMemory(size_t bytes, const void* mmap);
    LockedMemory(const LockedMemory&) = delete;
    LockedMemory& operator=(const LockedMemory&) = delete;
    ~LockedMemory();

private:
    size_t bytes_;
    OwnerProcess origin_;
};

}  // namespace softdpu
