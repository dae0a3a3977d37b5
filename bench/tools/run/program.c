/* SPDX-License-Identifier: Apache-2.0 */
/* A DOCA program that only starts. It writes the time at which each stage ended to its standard output, as doubles. */
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_dma.h>
#include <doca_mmap.h>
#include <doca_pe.h>
#include <time.h>
#include <unistd.h>

static double times[5];
static size_t stages;

static void end_stage(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    times[stages++] = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void ok(doca_error_t status) {
    if (status != DOCA_SUCCESS) _exit(1);
}

static void ignore(struct doca_dma_task_memcpy* task, union doca_data task_data, union doca_data context_data) {
    (void)task, (void)task_data, (void)context_data;
}

int main(void) {
    static char memory[4096];
    struct doca_devinfo** list;
    uint32_t count;
    struct doca_dev* device;
    struct doca_pe* engine;
    struct doca_dma* dma;
    struct doca_mmap* map;
    end_stage();
    ok(doca_devinfo_create_list(&list, &count));
    end_stage();
    ok(doca_dev_open(list[0], &device));
    end_stage();
    ok(doca_pe_create(&engine));
    ok(doca_dma_create(device, &dma));
    ok(doca_dma_task_memcpy_set_conf(dma, ignore, ignore, 16));
    ok(doca_pe_connect_ctx(engine, doca_dma_as_ctx(dma)));
    ok(doca_ctx_start(doca_dma_as_ctx(dma)));
    end_stage();
    ok(doca_mmap_create(&map));
    ok(doca_mmap_set_memrange(map, memory, sizeof(memory)));
    ok(doca_mmap_add_dev(map, device));
    ok(doca_mmap_start(map));
    end_stage();
    ok(doca_mmap_destroy(map));
    ok(doca_ctx_stop(doca_dma_as_ctx(dma)));
    ok(doca_dma_destroy(dma));
    ok(doca_pe_destroy(engine));
    ok(doca_dev_close(device));
    ok(doca_devinfo_destroy_list(list));
    return write(STDOUT_FILENO, times, sizeof(times)) == sizeof(times) ? 0 : 1;
}
