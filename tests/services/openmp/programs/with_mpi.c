/* SPDX-License-Identifier: Apache-2.0 */
/* Does what its first argument names, on two ranks. A second argument starts the device before MPI. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1 << 16 };

/* Returns whether the sum is right. Its device pointers are all in places that MPI ignores. */
static int exchange_rightly(double* halo, double* device, int rank) {
    MPI_Comm world = MPI_COMM_WORLD, alone, between;
    const int none[2] = {0, 0};
    double sum = 0;
#pragma omp target is_device_ptr(device)
    device[0] = MPI_Wtime() > 0 ? rank + 1 : 0;
#pragma omp target update from(halo[0 : 1])
    MPI_Sendrecv(halo, 1, MPI_DOUBLE, 1 - rank, 7, halo + 1, 1, MPI_DOUBLE, 1 - rank, 7, world, MPI_STATUS_IGNORE);
    MPI_Allreduce(halo + 1, &sum, 1, MPI_DOUBLE, MPI_SUM, world);

    MPI_Sendrecv(device, 0, MPI_DOUBLE, 1 - rank, 0, device + 1, 0, MPI_DOUBLE, 1 - rank, 0, world, MPI_STATUS_IGNORE);
    MPI_Send(device, N, MPI_DOUBLE, MPI_PROC_NULL, 0, world);
    MPI_Reduce(halo, rank == 0 ? halo + 2 : device, 1, MPI_DOUBLE, MPI_SUM, 0, world);
    MPI_Scatter(rank == 1 ? halo : device, 1, MPI_DOUBLE, halo + 2, 1, MPI_DOUBLE, 1, world);
    MPI_Alltoallv(device, none, none, MPI_DOUBLE, device + 1, none, none, MPI_DOUBLE, world);
    MPI_Comm_split(world, rank, 0, &alone);
    MPI_Intercomm_create(alone, 0, world, 1 - rank, 0, &between);
    MPI_Gather(rank == 0 ? device : halo, 1, MPI_DOUBLE, rank == 0 ? halo : device, 1, MPI_DOUBLE,
               rank == 0 ? MPI_ROOT : 0, between);
    return sum == 3;
}

int main(int argc, char** argv) {
    const char* way = argv[1];
    double* early = argc > 2 ? omp_target_alloc(64, 0) : NULL;
    double* halo = calloc(N, sizeof(double));
    int rank = 0;
    int right = 1;
    MPI_Init(&argc, &argv);
    if (strcmp(way, "touch") == 0) *(volatile double*)early = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

#pragma omp target enter data map(to : halo[0 : N])
    double* device = NULL;
#pragma omp target data use_device_ptr(halo)
    device = halo;

    if (strcmp(way, "right") == 0) {
        right = exchange_rightly(halo, device, rank);
    } else if (strcmp(way, "send") == 0) {
        if (rank == 0) MPI_Send(device + 1, 4, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        if (rank == 1) MPI_Recv(halo, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (strcmp(way, "allreduce") == 0) {
        MPI_Allreduce(halo, device, N, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    } else if (strcmp(way, "post") == 0) { /* Nothing faults. */
        MPI_Request request;
        MPI_Irecv(device, N, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (strcmp(way, "inside") == 0) {
        MPI_Comm world = MPI_COMM_WORLD;
#pragma omp target map(rank)
        MPI_Comm_rank(world, &rank);
    }
    MPI_Finalize();
    return !right;
}
