/* SPDX-License-Identifier: Apache-2.0 */
/* Does the wrong thing that its argument names, after printing the device's process id (0 for the host). */
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef UNIFIED
#pragma omp requires unified_shared_memory
#endif

int main(int argc, char** argv) {
    const char* mishap = argc > 1 ? argv[1] : "";
    int values[8] = {0};
    int device_process = 0;
#pragma omp target map(device_process)
    device_process = omp_is_initial_device() ? 0 : getpid();
    printf("%d\n", device_process);
    fflush(stdout);

    if (strcmp(mishap, "crash") == 0) {
#pragma omp target map(values)
        {
            dprintf(STDERR_FILENO, "last words\n");
            *(volatile int*)(long)values[0] = 1;
        }
    } else if (strcmp(mishap, "absent") == 0) {
#pragma omp target update to(present : values)
    } else if (strcmp(mishap, "grow") == 0) {
#pragma omp target enter data map(to : values[0 : 4])
#pragma omp target enter data map(to : values[2 : 4])
    } else if (strcmp(mishap, "apart") == 0) {
#pragma omp target enter data map(to : values[0 : 2])
#pragma omp target enter data map(to : values[6 : 2])
        values[7] = 7;
#pragma omp target update to(values)
#pragma omp target map(values[6 : 2])
        dprintf(STDERR_FILENO, "updated to %d\n", values[7]);
#pragma omp target
        values[0] = values[7];
    } else if (strcmp(mishap, "null") == 0) {
        int* nothing = NULL;
#pragma omp target enter data map(to : nothing[0 : 4])
    } else if (strcmp(mishap, "overrun") == 0) {
        int others[4] = {0};
#pragma omp target map(values[0 : 4], others)
        for (int i = 0; i < 8; i++) values[i] = others[0];
    } else if (strcmp(mishap, "underrun") == 0) {
#pragma omp target data map(values[4 : 4])
#pragma omp target
        values[3] += 1;
    } else if (strcmp(mishap, "device") == 0) {
#pragma omp target device(7)
        values[0] = 1;
    } else if (strcmp(mishap, "version") == 0) {
        int __tgt_target_kernel(void*, long, int, int, void*, void*);
        __tgt_target_kernel(NULL, -1, 0, 0, values, (long[16]){9});
    } else if (strcmp(mishap, "sleep") == 0) {
#pragma omp target
        sleep(60);
    }
}
