// SPDX-License-Identifier: Apache-2.0
// Integrates 4 / (1 + x^2) on the DPU side, and says where that ran.
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { STEPS = 1000000 };

int main(void) {
    struct utsname host, device;
    int device_pid = 0;
    double sum = 0;

#pragma omp target map(from : device, device_pid)
    {
        uname(&device);
        device_pid = getpid();
    }

#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < STEPS; ++i) {
        const double x = (i + 0.5) / STEPS;
        sum += 4 / (1 + x * x);
    }

    uname(&host);
    printf("host:   process %d on %s\n", getpid(), host.machine);
    printf("device: process %d on %s\n", device_pid, device.machine);
    printf("pi is about %.8f\n", sum / STEPS);
    return 0;
}
