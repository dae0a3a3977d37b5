/* SPDX-License-Identifier: Apache-2.0 */
/* Prints the median seconds of each case as "name value". The same binary runs on softdpu and on stock libomptarget. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 9, LARGE = 256 << 20, MANY = 100000 };

static char* large;
static char* other;
static int* many;

static void empty(void) {
#pragma omp target
    {
    }
}

static void one_int(void) {
    int x = 0;
#pragma omp target map(x)
    x++;
    if (x != 1) abort();
}

static void map_large(void) {
#pragma omp target data map(to : large[0 : LARGE])
    {
    }
}

static void copy_large(void) {
    memcpy(other, large, LARGE);
    __asm__ volatile("" ::: "memory");
}

static int ascending(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static void measure(const char* name, void (*body)(void), int count) {
    double times[ROUNDS];
    body();
    for (int round = 0; round < ROUNDS; round++) {
        const double start = omp_get_wtime();
        for (int i = 0; i < count; i++) body();
        times[round] = (omp_get_wtime() - start) / count;
    }
    qsort(times, ROUNDS, sizeof(double), ascending);
    printf("%s %g\n", name, times[ROUNDS / 2]);
}

int main(void) {
    large = memset(malloc(LARGE), 1, LARGE);
    other = memset(malloc(LARGE), 2, LARGE);
    many = calloc(MANY, sizeof(int));
    measure("empty", empty, 10000);
    measure("one_int", one_int, 10000);
    measure("map_large", map_large, 1);
    measure("copy_large", copy_large, 1);
    for (int i = 0; i < MANY; i++) {
#pragma omp target enter data map(alloc : many[i : 1])
    }
    measure("one_int_among_many", one_int, 10000);
}
