// SPDX-License-Identifier: Apache-2.0
// Copies between processes by process_vm_readv and process_vm_writev, and what makes those faster.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "runtime/link/memory/segment.hpp"

namespace softdpu::link {

class DirectAccessGuard;

/// Whether this CPU's `rep movsb`, which the kernel uses too, is much slower than `memcpy` on these addresses.
bool is_slow_string_copy(Direction direction, uint64_t there, const void* here, size_t size);

/// Returns 0 or the error number, which is EFAULT if either range is not mapped. With a `guard`, the other process can
/// cancel the copy, which gives the guard's error or ECANCELED.
int kernel_copy(Direction direction, pid_t pid, uint64_t there, void* here, size_t size,
                DirectAccessGuard* guard = nullptr);

/// Copies segments of the range at `base` with one call, and returns how many are complete. If none is, `kernel_copy`
/// tells why. `merge` pins neighbouring segments together, which is wrong if the copy may write to its own source.
size_t kernel_copy_batch(Direction direction, pid_t pid, uint64_t base, Segments segments, bool merge,
                         DirectAccessGuard& guard);

/// Whether this process could read, or also write, the aligned 32-bit word at `address`. The word stays as it is.
bool is_accessible(const void* address, bool written);

/// `memcpy`, for memory that the program may unmap or protect at any moment. Make one for each run of copies.
class FallibleCopier {
public:
    FallibleCopier();
    /// Returns false in place of a fault.
    bool copy(void* to, const void* from, size_t size) const;

private:
    bool catches_faults_;
};

/// The kernel pins and copies another process's memory page by page, so huge pages nearly double its speed. Moving
/// memory onto them costs several copies, which only a range in long use repays. The bytes stay as they are. Does
/// nothing before Linux 6.1, or where the system or the program has ruled huge pages out.
void prefer_huge_pages(uint64_t address, size_t length);

}  // namespace softdpu::link
