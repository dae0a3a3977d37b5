/* SPDX-License-Identifier: Apache-2.0 */
#include "codec.h"

#include <stdbool.h>
#include <stdlib.h>

#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_log.h>
#include <doca_mmap.h>
#include <doca_pe.h>

DOCA_LOG_REGISTER(CODEC);

#define TRY(call)                                    \
    do {                                             \
        const doca_error_t status_ = (call);         \
        if (status_ != DOCA_SUCCESS) return status_; \
    } while (0)

enum { PREFERRED_BLOCK_SIZE = 64 * 1024 };

/* Success and failure share a callback: the task's status tells them apart. */
static void create_ended(struct doca_ec_task_create* task, union doca_data done, union doca_data unused) {
    (void)task;
    (void)unused;
    *(bool*)done.ptr = true;
}

static void recover_ended(struct doca_ec_task_recover* task, union doca_data done, union doca_data unused) {
    (void)task;
    (void)unused;
    *(bool*)done.ptr = true;
}

static doca_error_t open_device(struct doca_dev** device) {
    struct doca_devinfo** list;
    uint32_t count;
    TRY(doca_devinfo_create_list(&list, &count));
    doca_error_t status = DOCA_ERROR_NOT_SUPPORTED;
    for (uint32_t i = 0; i < count && status != DOCA_SUCCESS; i++) {
        if (doca_ec_cap_task_create_is_supported(list[i]) == DOCA_SUCCESS) status = doca_dev_open(list[i], device);
    }
    if (status == DOCA_ERROR_NOT_SUPPORTED) DOCA_LOG_ERR("no device can do erasure coding");
    doca_devinfo_destroy_list(list);
    return status;
}

doca_error_t codec_open(struct codec* codec) {
    *codec = (struct codec){0};
    TRY(open_device(&codec->device));
    uint64_t limit;
    TRY(doca_ec_cap_get_max_block_size(doca_dev_as_devinfo(codec->device), &limit));
    codec->max_block_size = limit < PREFERRED_BLOCK_SIZE ? limit / 64 * 64 : PREFERRED_BLOCK_SIZE;

    const size_t size = (ALL_BLOCKS + PARITY_BLOCKS) * codec->max_block_size;
    codec->stripe = aligned_alloc(64, size);
    if (codec->stripe == NULL) return DOCA_ERROR_NO_MEMORY;
    codec->recovered = codec->stripe + ALL_BLOCKS * codec->max_block_size;
    TRY(doca_mmap_create(&codec->mmap));
    TRY(doca_mmap_set_memrange(codec->mmap, codec->stripe, size));
    TRY(doca_mmap_add_dev(codec->mmap, codec->device));
    TRY(doca_mmap_start(codec->mmap));
    TRY(doca_buf_inventory_create(DATA_BLOCKS + 1, &codec->inventory));
    TRY(doca_buf_inventory_start(codec->inventory));

    TRY(doca_pe_create(&codec->engine));
    TRY(doca_ec_create(codec->device, &codec->ec));
    TRY(doca_ec_task_create_set_conf(codec->ec, create_ended, create_ended, 1));
    TRY(doca_ec_task_recover_set_conf(codec->ec, recover_ended, recover_ended, 1));
    TRY(doca_pe_connect_ctx(codec->engine, doca_ec_as_ctx(codec->ec)));
    TRY(doca_ctx_start(doca_ec_as_ctx(codec->ec)));
    return doca_ec_matrix_create(codec->ec, DOCA_EC_MATRIX_TYPE_CAUCHY, DATA_BLOCKS, PARITY_BLOCKS, &codec->code);
}

void codec_close(struct codec* codec) {
    if (codec->code != NULL) doca_ec_matrix_destroy(codec->code);
    if (codec->ec != NULL) {
        doca_ctx_stop(doca_ec_as_ctx(codec->ec));
        doca_ec_destroy(codec->ec);
    }
    if (codec->engine != NULL) doca_pe_destroy(codec->engine);
    if (codec->inventory != NULL) doca_buf_inventory_destroy(codec->inventory);
    if (codec->mmap != NULL) doca_mmap_destroy(codec->mmap);
    if (codec->device != NULL) doca_dev_close(codec->device);
    free(codec->stripe);
}

/* Submits the task, waits for its callback, and frees it. */
static doca_error_t run(struct codec* codec, struct doca_task* task) {
    bool done = false;
    doca_task_set_user_data(task, (union doca_data){.ptr = &done});
    doca_error_t status = doca_task_submit(task);
    while (status == DOCA_SUCCESS && !done) doca_pe_progress(codec->engine);
    DOCA_ERROR_PROPAGATE(status, doca_task_get_status(task));
    doca_task_free(task);
    return status;
}

static void release(struct doca_buf* buf) {
    if (buf != NULL) doca_buf_dec_refcount(buf, NULL);
}

doca_error_t codec_encode(struct codec* codec, size_t block_size) {
    struct doca_buf* data = NULL;
    struct doca_buf* parity = NULL;
    struct doca_ec_task_create* task = NULL;
    const size_t data_size = DATA_BLOCKS * block_size;
    doca_error_t status =
        doca_buf_inventory_buf_get_by_data(codec->inventory, codec->mmap, codec->stripe, data_size, &data);
    DOCA_ERROR_PROPAGATE(status,
                         doca_buf_inventory_buf_get_by_addr(codec->inventory, codec->mmap, codec->stripe + data_size,
                                                            PARITY_BLOCKS * block_size, &parity));
    DOCA_ERROR_PROPAGATE(
        status, doca_ec_task_create_allocate_init(codec->ec, codec->code, data, parity, (union doca_data){0}, &task));
    DOCA_ERROR_PROPAGATE(status, run(codec, doca_ec_task_create_as_task(task)));
    release(parity);
    release(data);
    return status;
}

/* Chains the blocks that are not lost into one list, so that none is copied. */
static doca_error_t list_survivors(struct codec* codec, size_t block_size, const uint32_t* lost,
                                   struct doca_buf** list) {
    for (uint32_t block = 0, skipped = 0; block < ALL_BLOCKS; block++) {
        if (skipped < PARITY_BLOCKS && lost[skipped] == block) {
            skipped++;
            continue;
        }
        struct doca_buf* buf;
        TRY(doca_buf_inventory_buf_get_by_data(codec->inventory, codec->mmap, codec->stripe + block * block_size,
                                               block_size, &buf));
        if (*list == NULL) {
            *list = buf;
        } else {
            TRY(doca_buf_chain_list(*list, buf));
        }
    }
    return DOCA_SUCCESS;
}

doca_error_t codec_recover(struct codec* codec, size_t block_size, uint32_t lost[PARITY_BLOCKS]) {
    struct doca_ec_matrix* inverse;
    TRY(doca_ec_matrix_create_recover(codec->ec, codec->code, lost, PARITY_BLOCKS, &inverse));
    struct doca_buf* survivors = NULL;
    struct doca_buf* output = NULL;
    struct doca_ec_task_recover* task = NULL;
    doca_error_t status = list_survivors(codec, block_size, lost, &survivors);
    DOCA_ERROR_PROPAGATE(status, doca_buf_inventory_buf_get_by_addr(codec->inventory, codec->mmap, codec->recovered,
                                                                    PARITY_BLOCKS * block_size, &output));
    DOCA_ERROR_PROPAGATE(
        status, doca_ec_task_recover_allocate_init(codec->ec, inverse, survivors, output, (union doca_data){0}, &task));
    DOCA_ERROR_PROPAGATE(status, run(codec, doca_ec_task_recover_as_task(task)));
    release(output);
    release(survivors);
    doca_ec_matrix_destroy(inverse);
    return status;
}
