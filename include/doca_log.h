/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Logging. There are two streams, the application's and the SDK's (softdpu's own), and a back end serves one of them.
 * Every function here is thread-safe and works before main. A message is cut at 64 KiB.
 */
#ifndef DOCA_LOG_H_
#define DOCA_LOG_H_

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

/** A larger level is more verbose, and DOCA calls the verbose end of a range its lower limit. */
enum doca_log_level {
    DOCA_LOG_LEVEL_DISABLE = 10,
    DOCA_LOG_LEVEL_CRIT = 20,
    DOCA_LOG_LEVEL_ERROR = 30,
    DOCA_LOG_LEVEL_WARNING = 40,
    DOCA_LOG_LEVEL_INFO = 50,
    DOCA_LOG_LEVEL_DEBUG = 60,
    DOCA_LOG_LEVEL_TRACE = 70
};

/* ---- Writing. Put DOCA_LOG_REGISTER(NAME) once at file scope, then use the DOCA_LOG_* macros like printf. */

/** Gives a source of messages its number, and copies its name. DOCA_LOG_REGISTER calls it. */
DOCA_EXPERIMENTAL doca_error_t doca_log_register_source(const char* source_name, int* source);

/** Forgets a source. INVALID_VALUE if none has that number. */
DOCA_EXPERIMENTAL doca_error_t doca_log_unregister_source(int source);

/**
 * Writes a message, formatted as by printf, to the application's back ends that show `level`. The DOCA_LOG macros call
 * it. INVALID_VALUE unless `level` is a doca_log_level.
 */
DOCA_EXPERIMENTAL doca_error_t doca_log(uint32_t level, int source, const char* file, int line, const char* function,
                                        const char* format, ...) __attribute__((format(printf, 6, 7)));

#define DOCA_LOG_REGISTER(name)                                                       \
    static int log_source;                                                            \
    __attribute__((constructor(101))) static void softdpu_register_log_source(void) { \
        (void)doca_log_register_source(#name, &log_source);                           \
    }

#define DOCA_LOG(level, ...) doca_log((level), log_source, __FILE__, __LINE__, __func__, __VA_ARGS__)
#define DOCA_LOG_CRIT(...) DOCA_LOG(DOCA_LOG_LEVEL_CRIT, __VA_ARGS__)
#define DOCA_LOG_ERR(...) DOCA_LOG(DOCA_LOG_LEVEL_ERROR, __VA_ARGS__)
#define DOCA_LOG_WARN(...) DOCA_LOG(DOCA_LOG_LEVEL_WARNING, __VA_ARGS__)
#define DOCA_LOG_INFO(...) DOCA_LOG(DOCA_LOG_LEVEL_INFO, __VA_ARGS__)
#define DOCA_LOG_DBG(...) DOCA_LOG(DOCA_LOG_LEVEL_DEBUG, __VA_ARGS__)
#ifdef DOCA_LOGGING_ALLOW_TRACE
#define DOCA_LOG_TRC(...) DOCA_LOG(DOCA_LOG_LEVEL_TRACE, __VA_ARGS__)
#else
#define DOCA_LOG_TRC(...) ((void)0)
#endif

/* ---- Rate limits. */

/** Sets how many messages each rate-limited place may write in one period. */
DOCA_EXPERIMENTAL void doca_log_set_quantity(uint16_t quantity);

/** Gives how many messages each rate-limited place may write in one period, by default 1. */
DOCA_EXPERIMENTAL uint16_t doca_log_get_quantity(void);

/** Sets the period of the rate limits, in seconds. */
DOCA_EXPERIMENTAL void doca_log_set_bucket_time(uint16_t bucket_time);

/** Gives the period of the rate limits, by default 2 seconds. */
DOCA_EXPERIMENTAL uint16_t doca_log_get_bucket_time(void);

/** Makes the counter of one rate-limited place. It lasts until the process ends. DOCA_LOG_RATE_LIMIT calls it. */
DOCA_EXPERIMENTAL doca_error_t doca_log_rate_bucket_register(int source, int* bucket);

/**
 * Like doca_log, but drops the message, and succeeds, once `bucket` has had its quantity for this period. INVALID_VALUE
 * also for an unknown bucket.
 */
DOCA_EXPERIMENTAL doca_error_t doca_log_rate_limit(uint32_t level, int source, const char* file, int line,
                                                   const char* function, int bucket, const char* format, ...)
    __attribute__((format(printf, 7, 8)));

#define DOCA_LOG_RATE_LIMIT(level, ...)                                                                     \
    do {                                                                                                    \
        static int softdpu_site_ = -1;                                                                      \
        int softdpu_unset_ = -1;                                                                            \
        int softdpu_new_;                                                                                   \
        if (__atomic_load_n(&softdpu_site_, __ATOMIC_RELAXED) < 0 &&                                        \
            doca_log_rate_bucket_register(log_source, &softdpu_new_) == DOCA_SUCCESS)                       \
            __atomic_compare_exchange_n(&softdpu_site_, &softdpu_unset_, softdpu_new_, 0, __ATOMIC_RELAXED, \
                                        __ATOMIC_RELAXED);                                                  \
        doca_log_rate_limit((level), log_source, __FILE__, __LINE__, __func__,                              \
                            __atomic_load_n(&softdpu_site_, __ATOMIC_RELAXED), __VA_ARGS__);                \
    } while (0)
#define DOCA_LOG_RATE_LIMIT_CRIT(...) DOCA_LOG_RATE_LIMIT(DOCA_LOG_LEVEL_CRIT, __VA_ARGS__)
#define DOCA_LOG_RATE_LIMIT_ERR(...) DOCA_LOG_RATE_LIMIT(DOCA_LOG_LEVEL_ERROR, __VA_ARGS__)
#define DOCA_LOG_RATE_LIMIT_WARN(...) DOCA_LOG_RATE_LIMIT(DOCA_LOG_LEVEL_WARNING, __VA_ARGS__)
#define DOCA_LOG_RATE_LIMIT_INFO(...) DOCA_LOG_RATE_LIMIT(DOCA_LOG_LEVEL_INFO, __VA_ARGS__)
#define DOCA_LOG_RATE_LIMIT_DBG(...) DOCA_LOG_RATE_LIMIT(DOCA_LOG_LEVEL_DEBUG, __VA_ARGS__)

/* ---- Back ends. They last until the process ends. */

struct doca_log_backend;

/** Called with each line, which is at the start of the buffer and ends in a null byte. */
typedef void (*log_flush_callback)(char* buf);

/** Sends the application's warnings and worse to stderr, and the rest to stdout. A second call adds nothing. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_standard(void);

/**
 * Writes the application's messages to `file`, and flushes each. The file must stay open until the process ends.
 * `backend` may be null.
 */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_file(FILE* file, struct doca_log_backend** backend);

/** Like doca_log_backend_create_with_file, for the SDK's messages. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_file_sdk(FILE* file, struct doca_log_backend** backend);

/**
 * Writes the application's messages to `fd`, which must stay open until the process ends. `backend` may be null.
 * INVALID_VALUE if `fd` is not open.
 */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_fd(int fd, struct doca_log_backend** backend);

/** Like doca_log_backend_create_with_fd, for the SDK's messages. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_fd_sdk(int fd, struct doca_log_backend** backend);

/**
 * Sends the application's messages to syslog. `name` is copied; a process has one, so the latest holds for all.
 * `backend` may be null.
 */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_syslog(const char* name, struct doca_log_backend** backend);

/** Like doca_log_backend_create_with_syslog, for the SDK's messages. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_syslog_sdk(const char* name,
                                                                       struct doca_log_backend** backend);

/**
 * Puts each of the application's messages in `buf`, cut to fit, and calls `handler`. The buffer must last until the
 * process ends. `backend` may be null. INVALID_VALUE if `capacity` is 0.
 */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_buf(char* buf, size_t capacity, log_flush_callback handler,
                                                                struct doca_log_backend** backend);

/** Like doca_log_backend_create_with_buf, for the SDK's messages. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_buf_sdk(char* buf, size_t capacity,
                                                                    log_flush_callback handler,
                                                                    struct doca_log_backend** backend);

/** DOCA 2.5's name for doca_log_backend_create_with_buf. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_buffer(char* buf, size_t capacity,
                                                                   log_flush_callback handler,
                                                                   struct doca_log_backend** backend);

/** DOCA 2.5's name for doca_log_backend_create_with_buf_sdk. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_buffer_sdk(char* buf, size_t capacity,
                                                                       log_flush_callback handler,
                                                                       struct doca_log_backend** backend);

/* ---- Levels. */

/**
 * Sets the most verbose level that the application's back ends show, present and future ones. INVALID_VALUE unless
 * `level` is a doca_log_level.
 */
DOCA_EXPERIMENTAL doca_error_t doca_log_level_set_global_lower_limit(uint32_t level);

/** Gives the most verbose level that a new application back end shows, by default INFO. */
DOCA_EXPERIMENTAL uint32_t doca_log_level_get_global_lower_limit(void);

/** Sets the most verbose level that one back end shows. INVALID_VALUE for a bad level or an SDK back end. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_set_level_lower_limit(struct doca_log_backend* backend, uint32_t level);

/** Keeps the back end from ever showing a more verbose level than now. INVALID_VALUE for an SDK back end. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_set_level_lower_limit_strict(struct doca_log_backend* backend);

/**
 * Sets the most severe level that the application's back ends show, present and future ones. INVALID_VALUE unless
 * `level` is a doca_log_level.
 */
DOCA_EXPERIMENTAL doca_error_t doca_log_level_set_global_upper_limit(uint32_t level);

/** Gives the most severe level that a new application back end shows, by default CRIT. */
DOCA_EXPERIMENTAL uint32_t doca_log_level_get_global_upper_limit(void);

/** Sets the most severe level that one back end shows. INVALID_VALUE for a bad level or an SDK back end. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_set_level_upper_limit(struct doca_log_backend* backend, uint32_t level);

/** Keeps the back end from ever showing a more severe level than now. INVALID_VALUE for an SDK back end. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_set_level_upper_limit_strict(struct doca_log_backend* backend);

/**
 * Sets the most verbose level that the SDK's back ends show, present and future ones. Without any, it holds for stderr,
 * which otherwise gets warnings and worse. INVALID_VALUE unless `level` is a doca_log_level.
 */
DOCA_EXPERIMENTAL doca_error_t doca_log_level_set_global_sdk_limit(uint32_t level);

/** Gives the most verbose level that a new SDK back end shows, by default INFO. */
DOCA_EXPERIMENTAL uint32_t doca_log_level_get_global_sdk_limit(void);

/** Sets the most verbose level that one SDK back end shows. INVALID_VALUE for a bad level or another back end. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_set_sdk_level(struct doca_log_backend* backend, uint32_t level);

SOFTDPU_END_DECLS

#endif
