/* SPDX-License-Identifier: Apache-2.0 */
/* AES-GCM on buffer lists in local or imported memory. AAD is data that is authenticated and copied as it is. */
#ifndef DOCA_AES_GCM_H_
#define DOCA_AES_GCM_H_

#include <inttypes.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_aes_gcm;
struct doca_aes_gcm_key;
struct doca_aes_gcm_task_decrypt;
struct doca_aes_gcm_task_encrypt;
struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_task;

/* ---- The context. */

/**
 * Makes an idle AES-GCM context, which the caller destroys before closing `dev`. NOT_SUPPORTED if the profile lacks
 * AES-GCM, INVALID_VALUE if `dev` is closed.
 */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_create(struct doca_dev* dev, struct doca_aes_gcm** aes_gcm);

/** Gives the same object as a doca_ctx, for the calls in doca_ctx.h and doca_pe.h. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_aes_gcm_as_ctx(struct doca_aes_gcm* aes_gcm);

/** Gives the most tasks that the context can be configured with, of all types together. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_get_max_num_tasks(struct doca_aes_gcm* aes_gcm, uint32_t* count);

/** Frees the context, and releases its device and its engine. BAD_STATE unless it is idle, IN_USE while it has keys. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_destroy(struct doca_aes_gcm* aes_gcm);

/* ---- Keys. */

/** The length of a key, in bits. */
enum doca_aes_gcm_key_type {
    DOCA_AES_GCM_KEY_128 = 1,
    DOCA_AES_GCM_KEY_256 = 2,
};

/**
 * Makes a key from a copy of the 16 or 32 bytes at `raw_key`, in any state of the context. The caller destroys it
 * before the context. INVALID_VALUE for an unknown type, NOT_SUPPORTED if OpenSSL's configuration lacks the cipher.
 */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_key_create(struct doca_aes_gcm* aes_gcm, const void* raw_key,
                                                       enum doca_aes_gcm_key_type type, struct doca_aes_gcm_key** key);

/** Wipes and frees a key. A task that is submitted with it later fails. IN_USE while a task in flight has it. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_key_destroy(struct doca_aes_gcm_key* key);

/* ---- Encryption. */

/** Succeeds if the device has the encrypt task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_encrypt_is_supported(const struct doca_devinfo* devinfo);

/** Succeeds for both key types if the device can encrypt, else gives NOT_SUPPORTED. INVALID_VALUE for another type. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_encrypt_is_key_type_supported(const struct doca_devinfo* devinfo,
                                                                                   enum doca_aes_gcm_key_type type);

/** Succeeds if the device can encrypt with a tag of 12 bytes, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_encrypt_is_tag_96_supported(const struct doca_devinfo* devinfo);

/** Succeeds if the device can encrypt with a tag of 16 bytes, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_encrypt_is_tag_128_supported(const struct doca_devinfo* devinfo);

/** Gives the longest IV, 12 bytes. NOT_SUPPORTED without the task. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_encrypt_get_max_iv_len(const struct doca_devinfo* devinfo,
                                                                            uint32_t* length);

/** Gives the most bytes that a task reads, with the AAD. NOT_SUPPORTED without the task. Inferred: the value. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_encrypt_get_max_buf_size(const struct doca_devinfo* devinfo,
                                                                              uint64_t* size);

/**
 * Gives the most buffers in a list, or in a task's two together if each has several. NOT_SUPPORTED without the task.
 * Inferred: the value.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_aes_gcm_cap_task_encrypt_get_max_list_buf_num_elem(const struct doca_devinfo* devinfo, uint32_t* count);

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A task fails with INVALID_VALUE
 * for a bad buffer, key, IV or size, or too little room. A failure leaves the context running. Inferred: the codes, and
 * that it keeps running.
 */
typedef void (*doca_aes_gcm_task_encrypt_completion_cb_t)(struct doca_aes_gcm_task_encrypt* task,
                                                          union doca_data task_user_data,
                                                          union doca_data ctx_user_data);

/**
 * Enables encrypt tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the context
 * is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above the context's maximum.
 */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_task_encrypt_set_conf(struct doca_aes_gcm* aes_gcm,
                                                                  doca_aes_gcm_task_encrypt_completion_cb_t on_success,
                                                                  doca_aes_gcm_task_encrypt_completion_cb_t on_error,
                                                                  uint32_t num_tasks);

/**
 * Takes a task that reads AAD and plaintext from `src`, and appends AAD, ciphertext and tag to `dst`. The AAD is the
 * first `aad_size` bytes, a tag has 12 or 16, and the IV, which is copied, at most 12. The buffers and the key stay the
 * program's; they and the IV may be null until the submit. Free the task with doca_task_free. BAD_STATE unless its type
 * is configured and the context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_task_encrypt_alloc_init(struct doca_aes_gcm* aes_gcm,
                                                                    const struct doca_buf* src, struct doca_buf* dst,
                                                                    struct doca_aes_gcm_key* key, const uint8_t* iv,
                                                                    uint32_t iv_length, uint32_t tag_size,
                                                                    uint32_t aad_size, union doca_data user_data,
                                                                    struct doca_aes_gcm_task_encrypt** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_aes_gcm_task_encrypt_as_task(struct doca_aes_gcm_task_encrypt* task);

/** Gives the source buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_aes_gcm_task_encrypt_get_src(
    const struct doca_aes_gcm_task_encrypt* task);

/** Sets the source buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_encrypt_set_src(struct doca_aes_gcm_task_encrypt* task,
                                                         const struct doca_buf* src);

/** Gives the destination buffer. */
DOCA_EXPERIMENTAL struct doca_buf* doca_aes_gcm_task_encrypt_get_dst(const struct doca_aes_gcm_task_encrypt* task);

/** Sets the destination buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_encrypt_set_dst(struct doca_aes_gcm_task_encrypt* task, struct doca_buf* dst);

/** Gives the key, or null once that is destroyed. */
DOCA_EXPERIMENTAL struct doca_aes_gcm_key* doca_aes_gcm_task_encrypt_get_key(
    const struct doca_aes_gcm_task_encrypt* task);

/** Sets the key. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_encrypt_set_key(struct doca_aes_gcm_task_encrypt* task,
                                                         struct doca_aes_gcm_key* key);

/** Gives the task's own copy of the IV, or null if what was set is no IV, and stores its length in `iv_length`. */
DOCA_EXPERIMENTAL const uint8_t* doca_aes_gcm_task_encrypt_get_iv(const struct doca_aes_gcm_task_encrypt* task,
                                                                  uint32_t* iv_length);

/**
 * Copies an IV of at most 12 bytes. Refused, with a logged error, while the task is in flight. Inferred: that the IV is
 * copied, that one of 1 to 11 bytes is hashed as GCM specifies, and that an empty one means twelve zeros.
 */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_encrypt_set_iv(struct doca_aes_gcm_task_encrypt* task, const uint8_t* iv,
                                                        uint32_t iv_length);

/** Gives the tag's size in bytes. */
DOCA_EXPERIMENTAL uint32_t doca_aes_gcm_task_encrypt_get_tag_size(const struct doca_aes_gcm_task_encrypt* task);

/** Sets the tag's size in bytes: 12 or 16. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_encrypt_set_tag_size(struct doca_aes_gcm_task_encrypt* task,
                                                              uint32_t tag_size);

/** Gives how many of the source's first bytes are AAD. */
DOCA_EXPERIMENTAL uint32_t doca_aes_gcm_task_encrypt_get_aad_size(const struct doca_aes_gcm_task_encrypt* task);

/** Sets how many of the source's first bytes are AAD. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_encrypt_set_aad_size(struct doca_aes_gcm_task_encrypt* task,
                                                              uint32_t aad_size);

/* ---- Decryption. */

/** Succeeds if the device has the decrypt task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_decrypt_is_supported(const struct doca_devinfo* devinfo);

/** Succeeds for both key types if the device can decrypt, else gives NOT_SUPPORTED. INVALID_VALUE for another type. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_decrypt_is_key_type_supported(const struct doca_devinfo* devinfo,
                                                                                   enum doca_aes_gcm_key_type type);

/** Succeeds if the device can decrypt with a tag of 12 bytes, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_decrypt_is_tag_96_supported(const struct doca_devinfo* devinfo);

/** Succeeds if the device can decrypt with a tag of 16 bytes, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_decrypt_is_tag_128_supported(const struct doca_devinfo* devinfo);

/** Gives the longest IV, 12 bytes. NOT_SUPPORTED without the task. */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_decrypt_get_max_iv_len(const struct doca_devinfo* devinfo,
                                                                            uint32_t* length);

/**
 * Gives the most bytes that a task reads, with the AAD and the tag. NOT_SUPPORTED without the task. Inferred: the
 * value.
 */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_cap_task_decrypt_get_max_buf_size(const struct doca_devinfo* devinfo,
                                                                              uint64_t* size);

/**
 * Gives the most buffers in a list, or in a task's two together if each has several. NOT_SUPPORTED without the task.
 * Inferred: the value.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_aes_gcm_cap_task_decrypt_get_max_list_buf_num_elem(const struct doca_devinfo* devinfo, uint32_t* count);

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A task fails with INVALID_VALUE
 * for a bad buffer, key, IV or size, or too little room. A wrong tag gives IO_FAILED, and leaves no plaintext in the
 * destination. A failure leaves the context running. Inferred: the codes, and that it keeps running.
 */
typedef void (*doca_aes_gcm_task_decrypt_completion_cb_t)(struct doca_aes_gcm_task_decrypt* task,
                                                          union doca_data task_user_data,
                                                          union doca_data ctx_user_data);

/**
 * Enables decrypt tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the context
 * is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above the context's maximum.
 */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_task_decrypt_set_conf(struct doca_aes_gcm* aes_gcm,
                                                                  doca_aes_gcm_task_decrypt_completion_cb_t on_success,
                                                                  doca_aes_gcm_task_decrypt_completion_cb_t on_error,
                                                                  uint32_t num_tasks);

/**
 * Takes a task that reads AAD, ciphertext and tag from `src`, and appends AAD and plaintext to `dst`. The AAD is the
 * first `aad_size` bytes, a tag has 12 or 16, and the IV, which is copied, at most 12. The buffers and the key stay the
 * program's; they and the IV may be null until the submit. Free the task with doca_task_free. BAD_STATE unless its type
 * is configured and the context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_aes_gcm_task_decrypt_alloc_init(struct doca_aes_gcm* aes_gcm,
                                                                    const struct doca_buf* src, struct doca_buf* dst,
                                                                    struct doca_aes_gcm_key* key, const uint8_t* iv,
                                                                    uint32_t iv_length, uint32_t tag_size,
                                                                    uint32_t aad_size, union doca_data user_data,
                                                                    struct doca_aes_gcm_task_decrypt** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_aes_gcm_task_decrypt_as_task(struct doca_aes_gcm_task_decrypt* task);

/** Gives the source buffer. */
DOCA_EXPERIMENTAL const struct doca_buf* doca_aes_gcm_task_decrypt_get_src(
    const struct doca_aes_gcm_task_decrypt* task);

/** Sets the source buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_decrypt_set_src(struct doca_aes_gcm_task_decrypt* task,
                                                         const struct doca_buf* src);

/** Gives the destination buffer. */
DOCA_EXPERIMENTAL struct doca_buf* doca_aes_gcm_task_decrypt_get_dst(const struct doca_aes_gcm_task_decrypt* task);

/** Sets the destination buffer. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_decrypt_set_dst(struct doca_aes_gcm_task_decrypt* task, struct doca_buf* dst);

/** Gives the key, or null once that is destroyed. */
DOCA_EXPERIMENTAL struct doca_aes_gcm_key* doca_aes_gcm_task_decrypt_get_key(
    const struct doca_aes_gcm_task_decrypt* task);

/** Sets the key. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_decrypt_set_key(struct doca_aes_gcm_task_decrypt* task,
                                                         struct doca_aes_gcm_key* key);

/** Gives the task's own copy of the IV, or null if what was set is no IV, and stores its length in `iv_length`. */
DOCA_EXPERIMENTAL const uint8_t* doca_aes_gcm_task_decrypt_get_iv(const struct doca_aes_gcm_task_decrypt* task,
                                                                  uint32_t* iv_length);

/**
 * Copies an IV of at most 12 bytes. Refused, with a logged error, while the task is in flight. Inferred: that the IV is
 * copied, that one of 1 to 11 bytes is hashed as GCM specifies, and that an empty one means twelve zeros.
 */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_decrypt_set_iv(struct doca_aes_gcm_task_decrypt* task, const uint8_t* iv,
                                                        uint32_t iv_length);

/** Gives the tag's size in bytes. */
DOCA_EXPERIMENTAL uint32_t doca_aes_gcm_task_decrypt_get_tag_size(const struct doca_aes_gcm_task_decrypt* task);

/** Sets the tag's size in bytes: 12 or 16. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_decrypt_set_tag_size(struct doca_aes_gcm_task_decrypt* task,
                                                              uint32_t tag_size);

/** Gives how many of the source's first bytes are AAD. */
DOCA_EXPERIMENTAL uint32_t doca_aes_gcm_task_decrypt_get_aad_size(const struct doca_aes_gcm_task_decrypt* task);

/** Sets how many of the source's first bytes are AAD. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_aes_gcm_task_decrypt_set_aad_size(struct doca_aes_gcm_task_decrypt* task,
                                                              uint32_t aad_size);

SOFTDPU_END_DECLS

#endif
