/* SPDX-License-Identifier: Apache-2.0 */
/* Misuses a device pointer on the host, in the way that its argument names. */
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int table[4];
#pragma omp declare target(table)

static struct sigaction earlier;

static void pass_on(int number, siginfo_t* fault, void* context) {
    dprintf(STDERR_FILENO, "own handler\n");
    earlier.sa_sigaction(number, fault, context);
}

int main(int argc, char** argv) {
    const char* way = argv[argc - 1];
    int storage[8] = {0};
    int* values = storage;
    volatile int* device = NULL;
#pragma omp target enter data map(to : values[0 : 8])
    if (strcmp(way, "handled") == 0)
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO}, &earlier);
#pragma omp target data use_device_ptr(values)
    device = values;

    if (strcmp(way, "allocated") == 0) {
        device = omp_target_alloc(1 << 20, 0);
    } else if (strcmp(way, "variable") == 0) {
        device = omp_get_mapped_ptr(table, 0);
    } else if (strcmp(way, "released") == 0) {
#pragma omp target exit data map(delete : values[0 : 8])
    } else if (strcmp(way, "null") == 0) {
        device = NULL;
    } else if (strcmp(way, "copied") == 0) {
#pragma omp target enter data map(to : device[0 : 2])
    } else if (strcmp(way, "swapped") == 0) {
        omp_target_memcpy(storage, (void*)device, 8, 0, 0, 0, omp_get_initial_device());
    }
    return device[2];
}
