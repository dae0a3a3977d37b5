/* SPDX-License-Identifier: Apache-2.0 */
/* The DPU's work on the host's memory, by DMA: read a piece, change it, write it back. */
#ifndef HOST_AND_DPU_WORKER_H_
#define HOST_AND_DPU_WORKER_H_

#include <stddef.h>

#include "common.h"

doca_error_t capitalize(struct doca_dev* device, struct doca_pe* engine, const struct request* request,
                        size_t descriptor_length, uint64_t* letters_changed);

#endif
