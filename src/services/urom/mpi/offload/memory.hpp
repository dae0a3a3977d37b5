// SPDX-License-Identifier: Apache-2.0
// MPI_Alloc_mem and MPI_Free_mem, which give memory that the workers map.
#pragma once

#include <mpi.h>

namespace softdpu::urom::mpi {

/// Null if the process has too many such allocations, `info` asks for more than a page's alignment, or the system
/// refuses.
void* allocate_shared(MPI_Aint size, MPI_Info info);
/// Returns false if the memory is not from `allocate_shared`.
bool free_shared(void* address);

}  // namespace softdpu::urom::mpi
