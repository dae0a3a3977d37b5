// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

namespace softdpu::test {

/// The heap allocations so far, in any thread and any library of this process.
size_t allocation_count();

}  // namespace softdpu::test
