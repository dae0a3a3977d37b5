// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

namespace softdpu::test {

/// The calls of `operator new` so far, in any thread and any library of this process.
size_t allocation_count();

}  // namespace softdpu::test
