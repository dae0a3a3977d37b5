/* SPDX-License-Identifier: Apache-2.0 */
/* A 10+4 Reed-Solomon codec for one stripe at a time, in plain DOCA. */
#ifndef CODEC_H_
#define CODEC_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_erasure_coding.h>

enum { DATA_BLOCKS = 10, PARITY_BLOCKS = 4, ALL_BLOCKS = DATA_BLOCKS + PARITY_BLOCKS };

struct codec {
    struct doca_dev* device;
    struct doca_pe* engine;
    struct doca_mmap* mmap;
    struct doca_buf_inventory* inventory;
    struct doca_ec* ec;
    struct doca_ec_matrix* code;
    size_t max_block_size;
    uint8_t* stripe;    /* The data blocks, then the parity blocks, end to end. */
    uint8_t* recovered; /* Room for PARITY_BLOCKS blocks. */
};

/* Uses the first device that can do erasure coding. Call codec_close even if this fails. */
doca_error_t codec_open(struct codec* codec);
void codec_close(struct codec* codec);

/* Fills the stripe's parity blocks. `block_size` is a multiple of 64. */
doca_error_t codec_encode(struct codec* codec, size_t block_size);

/* Rebuilds the blocks that `lost` lists, in ascending order, from the rest of the stripe. */
doca_error_t codec_recover(struct codec* codec, size_t block_size, uint32_t lost[PARITY_BLOCKS]);

#endif
