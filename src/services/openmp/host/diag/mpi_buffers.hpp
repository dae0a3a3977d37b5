// SPDX-License-Identifier: Apache-2.0
// Which arguments of MPI's C functions are buffers, and when a call uses them. Needs no mpi.h: every such argument is
// an integer or a pointer, in Open MPI and in MPICH.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace softdpu::openmp {

/// MPI_Rget_accumulate has the most. The words beyond a function's own arguments are junk.
using MpiArguments = std::array<uint64_t, 13>;

struct MpiSignature {
    /// A letter for each argument, up to the last one that matters:
    ///
    ///     s r b     a send buffer, a receive buffer, any other buffer
    ///     n         the count of the buffers before it that have none yet
    ///     v         the same, as an array with a count for each rank
    ///     z         the same, as a size in bytes
    ///     S R       like s and r, but used at the root only
    ///     p t c     a peer's rank, the root's rank, the communicator
    ///     o         an operation that may be MPI_NO_OP, with which the send buffer is ignored
    ///     .         anything else
    std::string_view letters;
    bool has_wide_counts = false;
};

/// `function` has no prefix, and may be a non-blocking, persistent or large-count form. Empty if it takes no buffer.
std::optional<MpiSignature> signature_of(std::string_view function);

/// "send buffer" or the like, or nothing if the letter is not a buffer's.
std::string_view buffer_role(char letter);

/// Whether MPI may read or write the buffer at `position`. It ignores those with a count of 0 or the peer
/// MPI_PROC_NULL, and the root's at other ranks. May ask the library that defines `function` about the communicator.
bool uses_buffer(const MpiSignature& signature, const MpiArguments& arguments, size_t position, const void* function);

}  // namespace softdpu::openmp
