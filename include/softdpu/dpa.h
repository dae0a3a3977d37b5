/* SPDX-License-Identifier: Apache-2.0 */
/* An emulated DPA, in place of FlexIO and DPACC: device code is compiled like any other, runs on threads of this
 * process, and shares its memory. It is part of libdoca_flow_dpa_provider. */
#ifndef SOFTDPU_DPA_H_
#define SOFTDPU_DPA_H_

#include <doca_dev.h>

SOFTDPU_BEGIN_DECLS

struct flexio_process;
struct softdpu_dpa_thread;

/**
 * Creates an emulated DPA process on an open device. Free it with softdpu_dpa_process_destroy. NOT_SUPPORTED on a
 * sub-function, and under a profile without a DPA.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpa_process_create(struct doca_dev* dev, struct flexio_process** process);

/** Frees the process. IN_USE while it has a context, or a thread that was not joined. */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpa_process_destroy(struct flexio_process* process);

/** The code that a DPA thread runs. softdpu_dpa_thread_join gives its result. */
typedef uint64_t (*softdpu_dpa_kernel_cb_t)(void* argument);

/** Runs `kernel` on a new DPA thread, which must later be joined. FULL if the process has 256 that are not. */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpa_thread_start(struct flexio_process* process, softdpu_dpa_kernel_cb_t kernel,
                                                        void* argument, struct softdpu_dpa_thread** thread);

/**
 * Waits for the kernel to return, and frees the thread. `result` may be null. NOT_PERMITTED from that thread itself.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_dpa_thread_join(struct softdpu_dpa_thread* thread, uint64_t* result);

SOFTDPU_END_DECLS

#endif
