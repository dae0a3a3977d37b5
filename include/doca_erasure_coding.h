/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reed-Solomon erasure coding over GF(2^8), with k data blocks and m redundancy (parity) blocks.
 *
 * A task's source holds its input blocks end to end, and the block size is the source's data length divided by their
 * number: a multiple of 64. Output blocks are appended to the destination's data. Either buffer may be a list, and lie
 * in imported memory. Submit refuses a bad task. docs/reference/erasure-coding.md has the details.
 */
#ifndef DOCA_ERASURE_CODING_H_
#define DOCA_ERASURE_CODING_H_

#include <inttypes.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_ec;
struct doca_ec_matrix;
struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_task;

/* ---- The context. Create reads SOFTDPU_EC_KERNEL. Destroy gives BAD_STATE unless the context is idle. */

DOCA_EXPERIMENTAL doca_error_t doca_ec_create(struct doca_dev* dev, struct doca_ec** ec);
DOCA_EXPERIMENTAL struct doca_ctx* doca_ec_as_ctx(struct doca_ec* ec);
DOCA_EXPERIMENTAL doca_error_t doca_ec_destroy(struct doca_ec* ec);

DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_get_max_block_size(const struct doca_devinfo* devinfo, uint64_t* size);
DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_get_max_buf_list_len(const struct doca_devinfo* devinfo, uint32_t* count);

/* ---- Matrices. Destroy gives IN_USE while a task in flight uses one. None depends on anything else. */

/* What data block i is multiplied by in parity block j. */
enum doca_ec_matrix_type {
    DOCA_EC_MATRIX_TYPE_CAUCHY = 1,     /* 1 / (i xor (k + j)). Recovers from any m losses. */
    DOCA_EC_MATRIX_TYPE_VANDERMONDE = 2 /* (i + 1) to the power j. Some losses cannot be recovered. */
};

DOCA_EXPERIMENTAL doca_error_t doca_ec_matrix_create(struct doca_ec* ec, enum doca_ec_matrix_type type, size_t k,
                                                     size_t m, struct doca_ec_matrix** matrix);
/* data[i * m + j] multiplies input block i in output block j. Any task type accepts the result. */
DOCA_EXPERIMENTAL doca_error_t doca_ec_matrix_create_from_raw(struct doca_ec* ec, uint8_t* data, size_t k, size_t m,
                                                              struct doca_ec_matrix** matrix);
/* `missing` ascends, and names parity block j as k + j. INVALID_VALUE if the rest do not determine those blocks. */
DOCA_EXPERIMENTAL doca_error_t doca_ec_matrix_create_recover(struct doca_ec* ec,
                                                             const struct doca_ec_matrix* coding_matrix,
                                                             uint32_t missing[], size_t count,
                                                             struct doca_ec_matrix** matrix);
/* `changed` ascends, and names data blocks. */
DOCA_EXPERIMENTAL doca_error_t doca_ec_matrix_create_update(struct doca_ec* ec,
                                                            const struct doca_ec_matrix* coding_matrix,
                                                            uint32_t changed[], size_t count,
                                                            struct doca_ec_matrix** matrix);
DOCA_EXPERIMENTAL doca_error_t doca_ec_matrix_destroy(struct doca_ec_matrix* matrix);

/* ---- Create: from the k data blocks, the m parity blocks. */

struct doca_ec_task_create;
typedef void (*doca_ec_task_create_completion_cb_t)(struct doca_ec_task_create* task, union doca_data task_user_data,
                                                    union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_task_create_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_create_set_conf(struct doca_ec* ec,
                                                            doca_ec_task_create_completion_cb_t on_success,
                                                            doca_ec_task_create_completion_cb_t on_error,
                                                            uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_create_allocate_init(struct doca_ec* ec,
                                                                 const struct doca_ec_matrix* matrix,
                                                                 const struct doca_buf* src, struct doca_buf* dst,
                                                                 union doca_data user_data,
                                                                 struct doca_ec_task_create** task);
DOCA_EXPERIMENTAL struct doca_task* doca_ec_task_create_as_task(struct doca_ec_task_create* task);

DOCA_EXPERIMENTAL const struct doca_ec_matrix* doca_ec_task_create_get_coding_matrix(
    const struct doca_ec_task_create* task);
DOCA_EXPERIMENTAL const struct doca_buf* doca_ec_task_create_get_original_data_blocks(
    const struct doca_ec_task_create* task);
DOCA_EXPERIMENTAL struct doca_buf* doca_ec_task_create_get_rdnc_blocks(const struct doca_ec_task_create* task);
DOCA_EXPERIMENTAL void doca_ec_task_create_set_coding_matrix(struct doca_ec_task_create* task,
                                                             const struct doca_ec_matrix* matrix);
DOCA_EXPERIMENTAL void doca_ec_task_create_set_original_data_blocks(struct doca_ec_task_create* task,
                                                                    const struct doca_buf* src);
DOCA_EXPERIMENTAL void doca_ec_task_create_set_rdnc_blocks(struct doca_ec_task_create* task, struct doca_buf* dst);

/* ---- Recover: from the first k blocks that are not missing (data, then parity), the missing ones. */

struct doca_ec_task_recover;
typedef void (*doca_ec_task_recover_completion_cb_t)(struct doca_ec_task_recover* task, union doca_data task_user_data,
                                                     union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_task_recover_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_recover_set_conf(struct doca_ec* ec,
                                                             doca_ec_task_recover_completion_cb_t on_success,
                                                             doca_ec_task_recover_completion_cb_t on_error,
                                                             uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_recover_allocate_init(struct doca_ec* ec,
                                                                  const struct doca_ec_matrix* matrix,
                                                                  const struct doca_buf* src, struct doca_buf* dst,
                                                                  union doca_data user_data,
                                                                  struct doca_ec_task_recover** task);
DOCA_EXPERIMENTAL struct doca_task* doca_ec_task_recover_as_task(struct doca_ec_task_recover* task);

DOCA_EXPERIMENTAL const struct doca_ec_matrix* doca_ec_task_recover_get_recover_matrix(
    const struct doca_ec_task_recover* task);
DOCA_EXPERIMENTAL const struct doca_buf* doca_ec_task_recover_get_available_blocks(
    const struct doca_ec_task_recover* task);
DOCA_EXPERIMENTAL struct doca_buf* doca_ec_task_recover_get_recovered_data(const struct doca_ec_task_recover* task);
DOCA_EXPERIMENTAL void doca_ec_task_recover_set_recover_matrix(struct doca_ec_task_recover* task,
                                                               const struct doca_ec_matrix* matrix);
DOCA_EXPERIMENTAL void doca_ec_task_recover_set_available_blocks(struct doca_ec_task_recover* task,
                                                                 const struct doca_buf* src);
DOCA_EXPERIMENTAL void doca_ec_task_recover_set_recovered_data_blocks(struct doca_ec_task_recover* task,
                                                                      struct doca_buf* dst);

/* ---- Update: from the old and the new form of each changed block, then the m old parities, the m new ones. */

struct doca_ec_task_update;
typedef void (*doca_ec_task_update_completion_cb_t)(struct doca_ec_task_update* task, union doca_data task_user_data,
                                                    union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_task_update_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_update_set_conf(struct doca_ec* ec,
                                                            doca_ec_task_update_completion_cb_t on_success,
                                                            doca_ec_task_update_completion_cb_t on_error,
                                                            uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_update_allocate_init(struct doca_ec* ec,
                                                                 const struct doca_ec_matrix* matrix,
                                                                 const struct doca_buf* src, struct doca_buf* dst,
                                                                 union doca_data user_data,
                                                                 struct doca_ec_task_update** task);
DOCA_EXPERIMENTAL struct doca_task* doca_ec_task_update_as_task(struct doca_ec_task_update* task);

DOCA_EXPERIMENTAL const struct doca_ec_matrix* doca_ec_task_update_get_update_matrix(
    const struct doca_ec_task_update* task);
DOCA_EXPERIMENTAL const struct doca_buf* doca_ec_task_update_get_original_updated_and_rdnc_blocks(
    const struct doca_ec_task_update* task);
DOCA_EXPERIMENTAL struct doca_buf* doca_ec_task_update_get_updated_rdnc_blocks(const struct doca_ec_task_update* task);
DOCA_EXPERIMENTAL void doca_ec_task_update_set_update_matrix(struct doca_ec_task_update* task,
                                                             const struct doca_ec_matrix* matrix);
DOCA_EXPERIMENTAL void doca_ec_task_update_set_original_updated_and_rdnc_blocks(struct doca_ec_task_update* task,
                                                                                const struct doca_buf* src);
DOCA_EXPERIMENTAL void doca_ec_task_update_set_updated_rdnc_blocks(struct doca_ec_task_update* task,
                                                                   struct doca_buf* dst);

/* ---- Galois multiplication: any matrix times its input blocks. */

struct doca_ec_task_galois_mul;
typedef void (*doca_ec_task_galois_mul_completion_cb_t)(struct doca_ec_task_galois_mul* task,
                                                        union doca_data task_user_data, union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_ec_cap_task_galois_mul_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_galois_mul_set_conf(struct doca_ec* ec,
                                                                doca_ec_task_galois_mul_completion_cb_t on_success,
                                                                doca_ec_task_galois_mul_completion_cb_t on_error,
                                                                uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_ec_task_galois_mul_allocate_init(struct doca_ec* ec,
                                                                     const struct doca_ec_matrix* matrix,
                                                                     const struct doca_buf* src, struct doca_buf* dst,
                                                                     union doca_data user_data,
                                                                     struct doca_ec_task_galois_mul** task);
DOCA_EXPERIMENTAL struct doca_task* doca_ec_task_galois_mul_as_task(struct doca_ec_task_galois_mul* task);

DOCA_EXPERIMENTAL const struct doca_ec_matrix* doca_ec_task_galois_mul_get_coding_matrix(
    const struct doca_ec_task_galois_mul* task);
DOCA_EXPERIMENTAL const struct doca_buf* doca_ec_task_galois_mul_get_src_buf(
    const struct doca_ec_task_galois_mul* task);
DOCA_EXPERIMENTAL struct doca_buf* doca_ec_task_galois_mul_get_dst_buf(const struct doca_ec_task_galois_mul* task);
DOCA_EXPERIMENTAL void doca_ec_task_galois_mul_set_coding_matrix(struct doca_ec_task_galois_mul* task,
                                                                 const struct doca_ec_matrix* matrix);
DOCA_EXPERIMENTAL void doca_ec_task_galois_mul_set_src_buf(struct doca_ec_task_galois_mul* task,
                                                           const struct doca_buf* src);
DOCA_EXPERIMENTAL void doca_ec_task_galois_mul_set_dst_buf(struct doca_ec_task_galois_mul* task, struct doca_buf* dst);

SOFTDPU_END_DECLS

#endif
