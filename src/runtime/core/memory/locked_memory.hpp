// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

#include "runtime/base/life_cycle.hpp"

namespace softdpu {

/// Counts what a card would have pinned, and reports when it would have refused. Nothing is pinned here, so that
/// programs also run where the limit is low and there is no card.
class LockedMemory {
public:
    LockedMemory(size_t bytes, const void* mmap);
    LockedMemory(const LockedMemory&) = delete;
    LockedMemory& operator=(const LockedMemory&) = delete;
    ~LockedMemory();

private:
    size_t bytes_;
    Origin origin_;
};

}  // namespace softdpu
