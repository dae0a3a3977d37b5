// SPDX-License-Identifier: Apache-2.0
// The shared memory that this process has allocated for its groups. Thread-safe.
#pragma once

#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops::allocations {

Status allocate(size_t length, void*& address);
/// Returns false if no allocation starts there.
bool free(void* address);
/// As `free`, but keeps the addresses from being mapped again, so that a stale pointer to them is always refused.
void retire(void* address);

/// The key of the whole allocation that holds the range. Its name is empty once it has been made private.
std::optional<BufferKey> find(uint64_t address, uint64_t length);
/// Takes the allocation that holds `address` out of every other process's reach. Its content stays.
void make_private(uint64_t address);
/// Grows whenever an allocation is freed or made private.
uint64_t changes();

}  // namespace softdpu::urom::ops::allocations
