/* SPDX-License-Identifier: Apache-2.0 */
/* Lives and ends in the way that its first argument names. */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int device_process(void) {
    int pid = 0;
#pragma omp target map(pid)
    pid = omp_is_initial_device() ? 0 : getpid();
    assert(pid != 0);
    return pid;
}

#pragma omp begin declare target
static void say_goodbye(void) {
    usleep(50000);
    printf("device handler ");
}
static void crash(void) { abort(); }
#pragma omp end declare target

static int leave_streams_open(void) {
#pragma omp target
    {
        fputs("result", fopen("device.txt", "w"));
        atexit(say_goodbye);
    }
    printf("host ");
    return 3;
}

static int crash_in_a_handler(void) {
#pragma omp target
    atexit(crash);
    return 0;
}

static void* run_short_regions(void* unused) {
    for (;;) device_process();
    return unused;
}

static void* copy_for_ever(void* unused) {
    static char data[4 << 20];
    for (;;) {
#pragma omp target map(data)
        ++data[0];
    }
    return unused;
}

static void* run_a_long_region(void* unused) {
#pragma omp target
    {
        fputs("result", fopen("device.txt", "w"));
        close(creat("begun", 0600));
        sleep(100);
    }
    return unused;
}

static void in_background(void* (*body)(void*)) {
    pthread_t thread;
    assert(pthread_create(&thread, NULL, body, NULL) == 0);
}

static int exit_with_work_in_flight(void) {
    in_background(run_a_long_region);
    in_background(run_short_regions);
    in_background(copy_for_ever);
    while (access("begun", F_OK) != 0) usleep(1000);
    return 3;
}

static int exit_between_regions(void) {
    device_process();
    in_background(run_short_regions);
    usleep(5000);
    return 3;
}

static void* outlive_main(void* unused) {
    usleep(50000);
    static char data[1 << 20];
#pragma omp target map(data)
    data[9] = !omp_is_initial_device();
    exit(data[9] + 2);
    return unused;
}

static int end_the_main_thread_first(void) {
    in_background(outlive_main);
    pthread_exit(NULL);
}

static int status_of(pid_t child) {
    int status = 0;
    assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int fork_children(void) {
    assert(omp_get_num_devices() == 1);
    pid_t child = fork();
    if (child == 0) exit(device_process() != 0 ? 7 : 0);
    assert(status_of(child) == 7);

    int value = 5;
    void* storage = omp_target_alloc(64, 0);
#pragma omp target enter data map(to : value)
    in_background(run_short_regions);
    for (int i = 0; i < 20; ++i) {
        if ((child = fork()) == 0) {
            if (i % 2 == 1) device_process();
            omp_target_free(storage, 0);
#pragma omp target exit data map(delete : value)
            exit(7);
        }
        assert(status_of(child) == (i % 2 == 1 ? 1 : 7));
    }
    value = 0;
#pragma omp target exit data map(from : value)
    omp_target_free(storage, 0);
    return value - 2;
}

static int stop_the_device(void) {
    const int device = device_process();
    printf("%d\n", device);
    kill(device, SIGSTOP);
    return 3;
}

static int use_many_threads(void) {
    int sum = 0;
#pragma omp parallel num_threads(40) reduction(+ : sum)
    {
#pragma omp barrier
#pragma omp target map(sum)
        sum = usleep(20000) + !omp_is_initial_device();
    }
    for (int i = 0; i < 32; ++i) assert(open("/dev/null", O_RDONLY) >= 0);
    return sum - 37;
}

/* Leaves as many descriptors free as SPARE says. */
static int use_up_descriptors(void) {
    omp_get_max_threads();
    int last = -1;
    for (int fd; (fd = open("/dev/null", O_RDONLY)) >= 0;) last = fd;
    for (int spare = atoi(getenv("SPARE")); spare > 0; --spare) close(last--);
    device_process();
    return 3;
}

static long resident_megabytes(int pid) {
    char path[64];
    long pages = 0;
    snprintf(path, sizeof(path), "/proc/%d/statm", pid);
    FILE* file = fopen(path, "r");
    assert(fscanf(file, "%*ld %ld", &pages) == 1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE) >> 20;
}

static int release_memory(void) {
    enum { SIZE = 64 << 20 };
    const int device = device_process();
    const long before = resident_megabytes(device);
    char* data = malloc(SIZE);
#pragma omp target data map(alloc : data[0 : SIZE])
    {
#pragma omp target
        memset(data, 1, SIZE);
        assert(resident_megabytes(device) > before + 48);
    }
    while (resident_megabytes(device) > before + 16) usleep(10000);
    return 3;
}

static int pin_the_first_user(void) {
    cpu_set_t all, one, after;
    sched_getaffinity(0, sizeof(all), &all);
    omp_get_max_threads();
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task", device_process());
    DIR* threads = opendir(path);
    for (struct dirent* thread; (thread = readdir(threads)) != NULL;) {
        if (thread->d_name[0] == '.') continue;
        assert(sched_getaffinity(atoi(thread->d_name), sizeof(after), &after) == 0 && CPU_EQUAL(&after, &all));
    }
    sched_getaffinity(0, sizeof(after), &after);
    return CPU_EQUAL(&after, &one) ? 3 : 0;
}

/* Each of two libraries counts on the device from a start of its own, and they take turns at one address. */
static int reload_libraries(void) {
    device_process();
    for (int i = 0; i < 150; ++i) {
        void* library = dlopen(i % 2 == 0 ? "./ten.so" : "./twenty.so", RTLD_NOW);
        int (*next)(void) = (int (*)(void))dlsym(library, "next");
        assert(next() == (i % 2 == 0 ? 10 : 20) && next() % 10 == 1);
        dlclose(library);
    }
    return 3;
}

int main(int argc, char** argv) {
    alarm(60);
#define WAY(name) \
    if (argc > 1 && strcmp(argv[1], #name) == 0) return name()
    WAY(leave_streams_open);
    WAY(crash_in_a_handler);
    WAY(exit_with_work_in_flight);
    WAY(exit_between_regions);
    WAY(end_the_main_thread_first);
    WAY(fork_children);
    WAY(stop_the_device);
    WAY(use_many_threads);
    WAY(use_up_descriptors);
    WAY(release_memory);
    WAY(pin_the_first_user);
    WAY(reload_libraries);
    return 2;
}
