/* SPDX-License-Identifier: Apache-2.0 */
/* The mapping rules. Prints the host's and the device's process ids, and "ok". */
#include <assert.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct vector {
    int size;
    double* values;
};
#pragma omp declare mapper(struct vector v) map(v, v.values[0 : v.size])

struct record {
    char tag;
    int first[4];
    int second[4];
    int* extra;
};

int counter = 5;
#pragma omp declare target(counter)
int linked[3] = {1, 2, 3};
#pragma omp declare target link(linked)

static void reference_counts(void) {
    int x = 1;
#pragma omp target enter data map(to : x)
    x = 2;
#pragma omp target map(tofrom : x)
    x += 10;
    assert(x == 2);
#pragma omp target update from(x)
    assert(x == 11);
    x = 3;
#pragma omp target map(always, present, tofrom : x)
    x *= 2;
    assert(x == 6);
#pragma omp target enter data map(to : x)
#pragma omp target exit data map(release : x)
    assert(omp_target_is_present(&x, 0));
#pragma omp target enter data map(to : x)
#pragma omp target exit data map(delete : x)
    assert(!omp_target_is_present(&x, 0));
}

static void members_and_pointers(void) {
    int extra[8] = {0};
    struct record r = {'t', {1}, {2}, extra};
#pragma omp target map(to : r.first) map(from : r.second) map(r.extra[2 : 3])
    {
        r.second[0] = r.first[0]++ + 4;
        r.extra[3] = 9;
    }
    assert(r.first[0] == 1 && r.second[0] == 5 && r.extra == extra && extra[3] == 9);

    r.extra = NULL;
#pragma omp target map(r.tag) map(r.extra[0 : 0])
    r.tag = r.extra == NULL;
    assert(r.tag == 1);
    int* first = extra;
#pragma omp target enter data map(to : first[0 : 8])
#pragma omp target exit data map(release : first[0 : 0])
    assert(!omp_target_is_present(extra, 0));

    double numbers[2][3] = {{1, 2, 3}, {4, 5, 6}};
    struct vector vectors[2] = {{3, numbers[0]}, {2, numbers[1]}};
#pragma omp target map(vectors[0 : 2])
    vectors[1].values[1] += vectors[0].values[2];
    assert(numbers[1][1] == 8 && vectors[1].values == numbers[1] && !omp_target_is_present(numbers, 0));
}

/* A pointer is matched from a section's base on, but not past its end. */
static void bases(void) {
    int storage[12] = {0};
    int *base = storage, *end = storage + 8, *beyond = storage + 11;
    long seen = 0;
#pragma omp target data map(base[4 : 4])
    {
#pragma omp target map(from : seen)
        {
            base[5] = 5;
            seen = (long)end;
        }
        assert(!omp_target_is_present(base, 0) && omp_get_mapped_ptr(base, 0) == NULL);
#pragma omp target data use_device_ptr(base)
        assert(base + 4 == omp_get_mapped_ptr(storage + 4, 0));
    }
    assert(storage[5] == 5 && seen == (long)end);

    /* LLVM's runtime, whose device is in this process, does not match a base that is above its section. */
    int device_process = 0;
#pragma omp target map(device_process)
    device_process = getpid();
    if (device_process == getpid()) return;
    const int before = -3;
#pragma omp target enter data map(to : beyond[before : 2])
#pragma omp target
    beyond[-2] = 9;
#pragma omp target exit data map(from : beyond[before : 2])
    assert(storage[9] == 9);
}

static void globals(void) {
    counter = 7;
#pragma omp target map(linked)
    linked[1] = counter++;
#pragma omp target update from(counter)
    assert(linked[1] == 5 && counter == 6);
}

static void large_data_and_teams(void) {
    enum { COUNT = 1 << 20 };
    long* values = malloc(COUNT * sizeof(long));
    long sum = 0;
    for (long i = 0; i < COUNT; i++) values[i] = i;
#pragma omp target teams distribute parallel for map(values[0 : COUNT]) reduction(+ : sum)
    for (long i = 0; i < COUNT; i++) sum += values[i]++;
    assert(sum == (long)COUNT * (COUNT - 1) / 2 && values[COUNT - 1] == COUNT);
    free(values);
}

static void strided_update(void) {
    int grid[3][6] = {{0}};
#pragma omp target data map(alloc : grid)
    {
#pragma omp target
        for (int i = 0; i < 18; i++) grid[i / 6][i % 6] = 1;
#pragma omp target update from(grid[1 : 2][1 : 2 : 2])
    }
    for (int i = 0; i < 18; i++) assert(grid[i / 6][i % 6] == (i >= 6 && (i % 6 == 1 || i % 6 == 3)));
}

static void memory_routines(void) {
    const int host = omp_get_initial_device();
    int source[2][3] = {{1, 2, 3}, {4, 5, 6}};
    int corner[2][2] = {{0}};
    int* stored = omp_target_alloc(sizeof(source), 0);
    assert(omp_target_memcpy(stored, source, sizeof(source), 0, 0, 0, host) == 0);
#pragma omp target is_device_ptr(stored)
    stored[5] = 60;
    assert(omp_target_memcpy_rect(corner, stored, sizeof(int), 2, (size_t[]){2, 2}, (size_t[]){0, 0}, (size_t[]){0, 1},
                                  (size_t[]){2, 2}, (size_t[]){2, 3}, host, 0) == 0);
    assert(corner[0][0] == 2 && corner[1][1] == 60);
    assert(omp_target_associate_ptr(source, stored, sizeof(source), 0, 0) == 0);
#pragma omp target update from(source)
    assert(source[1][2] == 60 && omp_get_mapped_ptr(source[1], 0) == stored + 3);
    assert(omp_target_disassociate_ptr(source, 0) == 0);
    omp_target_free(stored, 0);
}

#define FOUR(f, n) f(n##0) f(n##1) f(n##2) f(n##3)
#define SIXTEEN(f, n) FOUR(f, n##0) FOUR(f, n##1) FOUR(f, n##2) FOUR(f, n##3)
#define EIGHTY(f) SIXTEEN(f, 1) SIXTEEN(f, 2) SIXTEEN(f, 3) SIXTEEN(f, 4) SIXTEEN(f, 5)
#define DECLARE(n) int v##n = n;
#define MIX(n) hash = hash * 31 + v##n;

static void many_arguments(void) {
    EIGHTY(DECLARE)
    unsigned long hash = 0;
#pragma omp target map(hash)
    {
        EIGHTY(MIX)
    }
    const unsigned long from_device = hash;
    hash = 0;
    EIGHTY(MIX)
    assert(hash == from_device);
}

/* Each of two regions waits for the other, and several threads share a mapping that comes and goes. */
static void overlapping_regions(void) {
    int flags[2] = {0};
#pragma omp target data map(flags)
#pragma omp parallel num_threads(2)
    {
        const int me = omp_get_thread_num();
#pragma omp target
        {
            __atomic_store_n(&flags[me], 1, __ATOMIC_SEQ_CST);
            while (!__atomic_load_n(&flags[1 - me], __ATOMIC_SEQ_CST)) usleep(100);
        }
    }
    int total = 0;
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 400; i++) {
#pragma omp target map(total)
        __atomic_fetch_add(&total, 1, __ATOMIC_SEQ_CST);
    }
    assert(total == 400);

#pragma omp target map(total) nowait depend(out : total)
    total += 1;
#pragma omp target map(total) nowait depend(inout : total)
    total *= 2;
#pragma omp taskwait
    assert(total == 802);
}

int main(void) {
    printf("%d\n", getpid());
#pragma omp target
    printf("%d\n", omp_is_initial_device() ? 0 : getpid());
    reference_counts();
    members_and_pointers();
    bases();
    globals();
    large_data_and_teams();
    strided_update();
    memory_routines();
    many_arguments();
    overlapping_regions();
    puts("ok");
}
