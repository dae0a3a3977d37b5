/* SPDX-License-Identifier: Apache-2.0 */
#include "worker.h"

#include <stdlib.h>

#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dma.h>
#include <doca_mmap.h>

enum { LARGEST_PIECE = 1 << 20 };

struct worker {
    struct doca_pe* engine;
    struct doca_dma* dma;
    struct doca_buf_inventory* inventory;
    struct doca_mmap* local;
    struct doca_mmap* remote;
    char* piece;
    bool copy_ended;
    doca_error_t copy_status;
};

static void on_copy_end(struct doca_dma_task_memcpy* task, union doca_data data, union doca_data ctx_data) {
    (void)ctx_data;
    struct worker* worker = data.ptr;
    worker->copy_status = doca_task_get_status(doca_dma_task_memcpy_as_task(task));
    worker->copy_ended = true;
    doca_task_free(doca_dma_task_memcpy_as_task(task));
}

static doca_error_t run_task(struct worker* worker, const struct doca_buf* source, struct doca_buf* destination) {
    struct doca_dma_task_memcpy* task;
    TRY(doca_dma_task_memcpy_alloc_init(worker->dma, source, destination, (union doca_data){.ptr = worker}, &task));
    const doca_error_t submitted = doca_task_submit(doca_dma_task_memcpy_as_task(task));
    if (submitted != DOCA_SUCCESS) {
        doca_task_free(doca_dma_task_memcpy_as_task(task));
        return submitted;
    }
    worker->copy_ended = false;
    TRY(wait_for(worker->engine, &worker->copy_ended));
    return worker->copy_status;
}

static doca_error_t copy(struct worker* worker, struct doca_mmap* from_map, void* from, struct doca_mmap* to_map,
                         void* to, size_t length) {
    struct doca_buf* source;
    struct doca_buf* destination;
    TRY(doca_buf_inventory_buf_get_by_data(worker->inventory, from_map, from, length, &source));
    doca_error_t status = doca_buf_inventory_buf_get_by_addr(worker->inventory, to_map, to, length, &destination);
    if (status == DOCA_SUCCESS) {
        status = run_task(worker, source, destination);
        doca_buf_dec_refcount(destination, NULL);
    }
    doca_buf_dec_refcount(source, NULL);
    return status;
}

static doca_error_t set_up(struct worker* worker, struct doca_dev* device) {
    worker->piece = aligned_alloc(64, LARGEST_PIECE);
    if (worker->piece == NULL) return DOCA_ERROR_NO_MEMORY;
    TRY(doca_mmap_create(&worker->local));
    TRY(doca_mmap_set_memrange(worker->local, worker->piece, LARGEST_PIECE));
    TRY(doca_mmap_add_dev(worker->local, device));
    TRY(doca_mmap_start(worker->local));
    TRY(doca_buf_inventory_create(2, &worker->inventory));
    TRY(doca_buf_inventory_start(worker->inventory));
    TRY(doca_dma_create(device, &worker->dma));
    TRY(doca_dma_task_memcpy_set_conf(worker->dma, on_copy_end, on_copy_end, 1));
    TRY(doca_pe_connect_ctx(worker->engine, doca_dma_as_ctx(worker->dma)));
    TRY(doca_ctx_start(doca_dma_as_ctx(worker->dma)));
    return DOCA_SUCCESS;
}

static doca_error_t work(struct worker* worker, struct doca_dev* device, const struct request* request,
                         size_t descriptor_length, uint64_t* letters_changed) {
    uint64_t most;
    TRY(set_up(worker, device));
    TRY(doca_dma_cap_task_memcpy_get_max_buf_size(doca_dev_as_devinfo(device), &most));
    if (most > LARGEST_PIECE) most = LARGEST_PIECE;
    TRY(doca_mmap_create_from_export(NULL, request->descriptor, descriptor_length, device, &worker->remote));

    for (uint64_t done = 0; done < request->length; done += most) {
        /* An address in the host, which only DMA can follow. */
        void* there = (void*)(uintptr_t)(request->address + done);
        const size_t length = request->length - done < most ? request->length - done : most;
        TRY(copy(worker, worker->remote, there, worker->local, worker->piece, length));
        for (char* c = worker->piece; c < worker->piece + length; c++) {
            if (*c < 'a' || *c > 'z') continue;
            *c = (char)(*c - 'a' + 'A');
            ++*letters_changed;
        }
        TRY(copy(worker, worker->local, worker->piece, worker->remote, there, length));
    }
    return DOCA_SUCCESS;
}

doca_error_t capitalize(struct doca_dev* device, struct doca_pe* engine, const struct request* request,
                        size_t descriptor_length, uint64_t* letters_changed) {
    struct worker worker = {.engine = engine};
    const doca_error_t status = work(&worker, device, request, descriptor_length, letters_changed);
    if (worker.dma != NULL) {
        stop_context(engine, doca_dma_as_ctx(worker.dma));
        doca_dma_destroy(worker.dma);
    }
    if (worker.inventory != NULL) doca_buf_inventory_destroy(worker.inventory);
    if (worker.remote != NULL) doca_mmap_destroy(worker.remote);
    if (worker.local != NULL) doca_mmap_destroy(worker.local);
    free(worker.piece);
    return status;
}
