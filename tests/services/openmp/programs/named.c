/* SPDX-License-Identifier: Apache-2.0 */
/* A right program whose constructs and items the tests look for by name and by line. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

void __tgt_set_info_flag(unsigned flags);

int scale = 2;
#pragma omp declare target(scale)

struct pair {
    int first, second, third;
};

static int sweep(double* grid, int n) {
    int total = 0;
#pragma omp target map(total) /* sweep */
    total = (int)grid[n - 1] * scale;
    return total;
}

int main(int argc, char** argv) {
    const int n = 8192;
    double* grid = calloc(n, sizeof(double)); /* grid */
    int unmapped[4] = {0};
    int total = 0;
    grid[n - 1] = 3;
    if (argc > 1 && strcmp(argv[1], "flag") == 0) __tgt_set_info_flag(16);

#pragma omp target data map(to : grid[0 : n]) /* data */
    {
        for (int i = 0; i < 3; i++) total += sweep(grid, n);
#pragma omp target update from(grid[2 : 4]) /* update */
        if (argc > 1 && strcmp(argv[1], "more") == 0) {
            struct pair pair = {0};
#pragma omp target update from(grid[0 : 3 : 2])
#pragma omp target update to(unmapped)
#pragma omp target map(to : unmapped[0 : sizeof "\"\\" - 1]) map(pair.first, pair.third)
            pair.first = pair.third + unmapped[0];
            void* block = omp_target_alloc(16, 0);
            omp_target_memcpy(block, unmapped, 16, 0, 0, 0, omp_get_initial_device());
            omp_target_free(block, 0);
        }
    }
    free(grid);
    return total != 18;
}
