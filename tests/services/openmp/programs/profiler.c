/* SPDX-License-Identifier: Apache-2.0 */
/* A profiling library that says when it gets a call. */
#include <mpi.h>
#include <stdio.h>

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm ranks) {
    fputs("profiled\n", stderr);
    return PMPI_Allreduce(from, to, count, type, operation, ranks);
}
