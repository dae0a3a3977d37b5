// SPDX-License-Identifier: Apache-2.0
#pragma once

namespace softdpu::openmp {

/// For `--check`: sends the MPI calls of all loaded binaries through a check of their buffers, and renews the watch for
/// faults. It is quick unless a library was loaded since the last call. The caller must hold no lock.
void watch_mpi_calls() noexcept;

}  // namespace softdpu::openmp
