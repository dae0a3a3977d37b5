// SPDX-License-Identifier: Apache-2.0
// Copies between processes by process_vm_readv and process_vm_writev, and what makes those faster.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

namespace softdpu::link {

class DirectAccessGuard;

enum class Direction : uint8_t { kRead, kWrite };

/// Returns 0 or the error number, which is EFAULT if either range is not mapped. With a `guard`, the other process can
/// cancel the copy, which gives the guard's error or ECANCELED.
int kernel_copy(Direction direction, pid_t pid, uint64_t there, void* here, size_t size,
                DirectAccessGuard* guard = nullptr);

/// Whether this process could read, or also write, the aligned 32-bit word at `address`. The word stays as it is.
bool is_accessible(const void* address, bool written);

/// `memcpy`, for memory that the program may unmap or protect at any moment: returns false in place of a fault.
bool copy_or_fail(void* to, const void* from, size_t size);

/// The kernel pins and copies another process's memory page by page, so huge pages nearly double its speed. Moving
/// memory onto them costs several copies, which only a range in long use repays. The bytes stay as they are. Does
/// nothing before Linux 6.1, or where the system or the program has ruled huge pages out.
void prefer_huge_pages(uint64_t address, size_t length);

}  // namespace softdpu::link
