/* SPDX-License-Identifier: Apache-2.0 */
/* Each rank computes its next vector while its UROM worker sums the last one over all ranks.
 *
 *     doca_urom_daemon &
 *     mpirun -n 4 softdpu_urom_demo
 */
#include <softdpu/urom_ops.h>
#include <stdio.h>

#include "mpi_oob.h"

enum { COUNT = 1 << 20, ROUNDS = 8 };

static void check(doca_error_t status) {
    if (status == DOCA_SUCCESS) return;
    fprintf(stderr, "softdpu_urom_demo: %s\n", doca_error_get_descr(status));
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Stands for the program's real work: the length of a Collatz walk, up to 32 steps. */
static double work(uint64_t start) {
    int steps = 0;
    for (uint64_t n = start + 1; n != 1 && steps < 32; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return steps;
}

static void compute(double* vector, uint32_t rank, int round) {
    for (uint64_t i = 0; i < COUNT; ++i) vector[i] = work(i % 1000 + (uint64_t)round) * (rank + 1);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    struct softdpu_urom_buffer buffer = {.length = 2 * sizeof(double) * COUNT,
                                         .access = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE};
    const struct softdpu_urom_config config = {.oob = mpi_oob(&world), .buffers = &buffer, .buffer_count = 1};
    struct softdpu_urom_group* group = NULL;
    check(softdpu_urom_group_create(&config, &group));

    const uint32_t rank = config.oob.oob_index;
    const uint32_t ranks = config.oob.n_oob_indexes;
    double* vectors[2] = {buffer.address, (double*)buffer.address + COUNT};
    double computing = 0;
    double waiting = 0;
    compute(vectors[0], rank, 0);
    for (int round = 0; round < ROUNDS; ++round) {
        double* sum = vectors[round % 2];
        softdpu_urom_request request = 0;
        check(softdpu_urom_allreduce(group, sum, sum, COUNT, SOFTDPU_UROM_DOUBLE, SOFTDPU_UROM_SUM, &request));
        const double start = MPI_Wtime();
        compute(vectors[(round + 1) % 2], rank, round + 1);
        const double computed = MPI_Wtime();
        check(softdpu_urom_wait(group, request));
        computing += computed - start;
        waiting += MPI_Wtime() - computed;

        for (uint64_t i = 0; i < COUNT; i += 997) {
            if (sum[i] != work(i % 1000 + (uint64_t)round) * ranks * (ranks + 1) / 2) check(DOCA_ERROR_UNEXPECTED);
        }
    }
    if (rank == 0) {
        printf("%d allreduces of 8 MiB on %u ranks were right. Rank 0 computed for %.1f ms and waited for %.1f ms.\n",
               ROUNDS, ranks, computing * 1e3, waiting * 1e3);
    }
    check(softdpu_urom_group_destroy(group));
    return MPI_Finalize();
}
