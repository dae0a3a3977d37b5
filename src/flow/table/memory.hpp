// SPDX-License-Identifier: Apache-2.0
// Memory for large tables. A lookup touches a slot and an entry at random, so both lie in huge pages where they can.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace softdpu::flow {

/// Whole cache lines, for an entry. Both calls need the library's lock.
void* allocate_lines(size_t size);
void free_lines(void* memory);

using Zeros = std::unique_ptr<void, decltype(&std::free)>;
/// Pages that nothing has reached cost nothing.
Zeros allocate_zeros(size_t size);

}  // namespace softdpu::flow
