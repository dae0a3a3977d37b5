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

DOCA_EXPERIMENTAL doca_error_t doca_log_register_source(const char* source_name, int* source);
DOCA_EXPERIMENTAL doca_error_t doca_log_unregister_source(int source);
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

/* ---- Rate limits. Each use of a macro writes `quantity` messages (default 1) per `bucket_time` seconds (default 2).
 */

DOCA_EXPERIMENTAL void doca_log_set_quantity(uint16_t quantity);
DOCA_EXPERIMENTAL uint16_t doca_log_get_quantity(void);
DOCA_EXPERIMENTAL void doca_log_set_bucket_time(uint16_t bucket_time);
DOCA_EXPERIMENTAL uint16_t doca_log_get_bucket_time(void);
DOCA_EXPERIMENTAL doca_error_t doca_log_rate_bucket_register(int source, int* bucket);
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

/* ---- Back ends. They last until the process ends, and so must the stream, descriptor or buffer given to them. */

struct doca_log_backend;

/* Called with each line, which is at the start of the buffer and ends in a null byte. */
typedef void (*log_flush_callback)(char* buf);

/* For the application: warnings and worse go to stderr, the rest to stdout. A second call adds nothing. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_standard(void);

/* `backend` may be null. The forms ending in _sdk serve the SDK's stream. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_file(FILE* file, struct doca_log_backend** backend);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_file_sdk(FILE* file, struct doca_log_backend** backend);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_fd(int fd, struct doca_log_backend** backend);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_fd_sdk(int fd, struct doca_log_backend** backend);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_syslog(const char* name, struct doca_log_backend** backend);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_syslog_sdk(const char* name,
                                                                       struct doca_log_backend** backend);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_buf(char* buf, size_t capacity, log_flush_callback handler,
                                                                struct doca_log_backend** backend);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_buf_sdk(char* buf, size_t capacity,
                                                                    log_flush_callback handler,
                                                                    struct doca_log_backend** backend);

/* DOCA 2.5's names for the last two. */
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_buffer(char* buf, size_t capacity,
                                                                   log_flush_callback handler,
                                                                   struct doca_log_backend** backend);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_create_with_buffer_sdk(char* buf, size_t capacity,
                                                                       log_flush_callback handler,
                                                                       struct doca_log_backend** backend);

/*
 * ---- Levels. An application back end shows the levels from its lower limit (the most verbose, by default INFO) to its
 * upper limit (the most severe, by default CRIT). A limit made strict can be narrowed and never widened past that
 * value. A global setter changes every back end of its stream and the default for new ones.
 */

DOCA_EXPERIMENTAL doca_error_t doca_log_level_set_global_lower_limit(uint32_t level);
DOCA_EXPERIMENTAL uint32_t doca_log_level_get_global_lower_limit(void);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_set_level_lower_limit(struct doca_log_backend* backend, uint32_t level);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_set_level_lower_limit_strict(struct doca_log_backend* backend);

DOCA_EXPERIMENTAL doca_error_t doca_log_level_set_global_upper_limit(uint32_t level);
DOCA_EXPERIMENTAL uint32_t doca_log_level_get_global_upper_limit(void);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_set_level_upper_limit(struct doca_log_backend* backend, uint32_t level);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_set_level_upper_limit_strict(struct doca_log_backend* backend);

/* An SDK back end has a lower limit only. */
DOCA_EXPERIMENTAL doca_error_t doca_log_level_set_global_sdk_limit(uint32_t level);
DOCA_EXPERIMENTAL uint32_t doca_log_level_get_global_sdk_limit(void);
DOCA_EXPERIMENTAL doca_error_t doca_log_backend_set_sdk_level(struct doca_log_backend* backend, uint32_t level);

SOFTDPU_END_DECLS

#endif
