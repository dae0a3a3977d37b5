// SPDX-License-Identifier: Apache-2.0
// Memory for large tables. A lookup touches a slot and an entry at random, so both lie in huge pages where they can.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace softdpu::flow {

/// Allocates whole cache lines for an entry. Callers of both functions hold the library's lock.
void* allocate_lines(size_t size);
void free_lines(void* memory);

/// Every line that `allocate_lines` has ever returned has a number, and stays readable. Neither lookup needs a lock.
uint32_t line_number(const void* memory);
/// Returns null if no line has that number. A freed line may hold anything.
void* line_at(uint32_t number);

using ZeroedMemory = std::unique_ptr<void, decltype(&std::free)>;
/// Allocates zeroed memory, whose untouched pages cost nothing.
ZeroedMemory allocate_zeros(size_t size);

}  // namespace softdpu::flow
