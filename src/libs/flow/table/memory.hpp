// SPDX-License-Identifier: Apache-2.0
// Memory for large tables. A lookup touches a slot and an entry at random, so both lie in huge pages where they can.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace softdpu::flow {

/// Whole cache lines, for an entry. Both calls need the library's lock.
void* allocate_lines(size_t size);
void free_lines(void* memory);

/// Each line that `allocate_lines` has ever given has a number, and stays readable. Any thread may ask.
uint32_t line_number(const void* memory);
/// Null if there is no such line. One that is free may hold anything.
void* line_at(uint32_t number);

using Zeros = std::unique_ptr<void, decltype(&std::free)>;
/// Pages that nothing has reached cost nothing.
Zeros allocate_zeros(size_t size);

}  // namespace softdpu::flow
