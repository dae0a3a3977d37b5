// SPDX-License-Identifier: Apache-2.0
// The terms in which constructs report to LIBOMPTARGET_INFO, traces and statistics.
#pragma once

#include <cstddef>
#include <cstdint>

namespace softdpu::openmp {

enum class ConstructKind : uint8_t { kTarget, kEnterData, kExitData, kUpdate };

/// What an item did to its mapping's reference count.
enum class CountChange : uint8_t { kNone, kRaised, kLowered, kReset };

/// One contiguous copy between host and device.
struct DataCopy {
    bool to_device;
    uintptr_t host;
    uint64_t device;
    size_t size;
    const char* name;  ///< Clang's record of the item, or null.
};

}  // namespace softdpu::openmp
