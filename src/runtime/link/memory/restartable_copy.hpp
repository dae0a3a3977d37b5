// SPDX-License-Identifier: Apache-2.0
// A copy that tests its permit again whenever its thread has been off the CPU, by a restartable sequence (rseq). A
// plain memcpy that was suspended half-way would go on writing, long after the permit was withdrawn.
#pragma once

#include <cstddef>
#include <cstdint>

namespace softdpu::link {

/// Holds while the top bit of `*cancellation` is clear, and `*lifeline` is `thread`.
struct CopyPermit {
    const size_t* cancellation;
    const uint32_t* lifeline;
    uint32_t thread;

    /// Orders the test after the thread's earlier reads, and before its later ones.
    bool holds() const;
};

/// Whether this thread can call `restartable_copy`. That needs x86-64, and glibc 2.35 or later.
bool has_restartable_copy();

/// Returns false if the permit ended before the copy did.
bool restartable_copy(void* to, const void* from, size_t size, const CopyPermit& permit);

}  // namespace softdpu::link
