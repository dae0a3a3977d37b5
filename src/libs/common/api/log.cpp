// SPDX-License-Identifier: Apache-2.0
#include <doca_log.h>
#include <fcntl.h>

#include <mutex>

#include "runtime/base/api.hpp"
#include "runtime/base/application_log.hpp"
#include "runtime/base/log_backend.hpp"

using namespace softdpu;

namespace {

LogBackend& backend_of(doca_log_backend* handle) { return *reinterpret_cast<LogBackend*>(handle); }

Status add_backend(LogStream& stream, LogSink sink, doca_log_backend** handle) {
    LogBackend& backend = stream.add(std::move(sink));
    if (handle != nullptr) *handle = reinterpret_cast<doca_log_backend*>(&backend);
    return DOCA_SUCCESS;
}

Status add_descriptor(LogStream& stream, int fd, doca_log_backend** handle) {
    if (::fcntl(fd, F_GETFD) < 0) return fail(DOCA_ERROR_INVALID_VALUE, "the file descriptor {} is not open", fd);
    return add_backend(stream, descriptor_sink(fd), handle);
}

Status add_buffer(LogStream& stream, char* buffer, size_t capacity, log_flush_callback handler,
                  doca_log_backend** handle) {
    if (capacity == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the capacity is 0; it must be at least 1");
    return add_backend(stream, buffer_sink(buffer, capacity, handler), handle);
}

Status set_global(LogStream& stream, LogStream::Limit limit, uint32_t level) {
    SOFTDPU_TRY(check_log_level(level));
    stream.set_global_limit(limit, level);
    return DOCA_SUCCESS;
}

Status check_stream(const LogStream& stream, doca_log_backend* handle) {
    if (backend_of(handle).stream == &stream) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the back end {} the SDK's messages",
                &stream == &sdk_log() ? "does not serve" : "serves");
}

Status set_limit(LogStream& stream, doca_log_backend* handle, LogStream::Limit limit, uint32_t level) {
    SOFTDPU_TRY(check_stream(stream, handle));
    SOFTDPU_TRY(check_log_level(level));
    stream.set_limit(backend_of(handle), limit, level);
    return DOCA_SUCCESS;
}

Status make_strict(doca_log_backend* handle, LogStream::Limit limit) {
    SOFTDPU_TRY(check_stream(application_log(), handle));
    application_log().make_strict(backend_of(handle), limit);
    return DOCA_SUCCESS;
}

constexpr LogStream::Limit kLower = &LevelRange::lower;
constexpr LogStream::Limit kUpper = &LevelRange::upper;

}  // namespace

doca_error_t doca_log_register_source(const char* source_name, int* source) {
    return api(NON_NULL(source_name, source), [&] { *source = register_log_source(); });
}

doca_error_t doca_log_unregister_source(int source) {
    return api(NON_NULL(), [&] { return unregister_log_source(source); });
}

doca_error_t doca_log(uint32_t level, int /*source*/, const char* file, int line, const char* function,
                      const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const Status status = api(NON_NULL(file, function, format),
                              [&] { return write_application_log({level, file, line, function}, format, arguments); });
    va_end(arguments);
    return status;
}

doca_error_t doca_log_rate_limit(uint32_t level, int /*source*/, const char* file, int line, const char* function,
                                 int bucket, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const Status status = api(NON_NULL(file, function, format), [&] {
        bool admitted = false;
        if (application_log().shows(level)) SOFTDPU_TRY(admit_to_bucket(bucket, admitted));
        return admitted ? write_application_log({level, file, line, function}, format, arguments) : DOCA_SUCCESS;
    });
    va_end(arguments);
    return status;
}

doca_error_t doca_log_rate_bucket_register(int /*source*/, int* bucket) {
    return api(NON_NULL(bucket), [&] { *bucket = register_rate_bucket(); });
}

void doca_log_set_quantity(uint16_t quantity) {
    api_void(NON_NULL(), [&] { log_rate_limit.quantity = quantity; });
}

uint16_t doca_log_get_quantity(void) {
    return api_value(NON_NULL(), [] { return log_rate_limit.quantity.load(); });
}

void doca_log_set_bucket_time(uint16_t bucket_time) {
    api_void(NON_NULL(), [&] { log_rate_limit.seconds = bucket_time; });
}

uint16_t doca_log_get_bucket_time(void) {
    return api_value(NON_NULL(), [] { return log_rate_limit.seconds.load(); });
}

doca_error_t doca_log_backend_create_standard(void) {
    return api(NON_NULL(), [] {
        static std::once_flag once;
        std::call_once(once, [] {
            application_log().add(file_sink(stderr), {DOCA_LOG_LEVEL_CRIT, DOCA_LOG_LEVEL_WARNING});
            application_log().add(file_sink(stdout), {DOCA_LOG_LEVEL_INFO, DOCA_LOG_LEVEL_TRACE});
        });
    });
}

doca_error_t doca_log_backend_create_with_file(FILE* file, doca_log_backend** backend) {
    return api(NON_NULL(file), [&] { return add_backend(application_log(), file_sink(file), backend); });
}

doca_error_t doca_log_backend_create_with_file_sdk(FILE* file, doca_log_backend** backend) {
    return api(NON_NULL(file), [&] { return add_backend(sdk_log(), file_sink(file), backend); });
}

doca_error_t doca_log_backend_create_with_fd(int fd, doca_log_backend** backend) {
    return api(NON_NULL(), [&] { return add_descriptor(application_log(), fd, backend); });
}

doca_error_t doca_log_backend_create_with_fd_sdk(int fd, doca_log_backend** backend) {
    return api(NON_NULL(), [&] { return add_descriptor(sdk_log(), fd, backend); });
}

doca_error_t doca_log_backend_create_with_syslog(const char* name, doca_log_backend** backend) {
    return api(NON_NULL(name), [&] { return add_backend(application_log(), syslog_sink(name), backend); });
}

doca_error_t doca_log_backend_create_with_syslog_sdk(const char* name, doca_log_backend** backend) {
    return api(NON_NULL(name), [&] { return add_backend(sdk_log(), syslog_sink(name), backend); });
}

doca_error_t doca_log_backend_create_with_buf(char* buf, size_t capacity, log_flush_callback handler,
                                              doca_log_backend** backend) {
    return api(NON_NULL(buf, handler), [&] { return add_buffer(application_log(), buf, capacity, handler, backend); });
}

doca_error_t doca_log_backend_create_with_buf_sdk(char* buf, size_t capacity, log_flush_callback handler,
                                                  doca_log_backend** backend) {
    return api(NON_NULL(buf, handler), [&] { return add_buffer(sdk_log(), buf, capacity, handler, backend); });
}

doca_error_t doca_log_backend_create_with_buffer(char* buf, size_t capacity, log_flush_callback handler,
                                                 doca_log_backend** backend) {
    return api(NON_NULL(buf, handler), [&] { return add_buffer(application_log(), buf, capacity, handler, backend); });
}

doca_error_t doca_log_backend_create_with_buffer_sdk(char* buf, size_t capacity, log_flush_callback handler,
                                                     doca_log_backend** backend) {
    return api(NON_NULL(buf, handler), [&] { return add_buffer(sdk_log(), buf, capacity, handler, backend); });
}

doca_error_t doca_log_level_set_global_lower_limit(uint32_t level) {
    return api(NON_NULL(), [&] { return set_global(application_log(), kLower, level); });
}

doca_error_t doca_log_level_set_global_upper_limit(uint32_t level) {
    return api(NON_NULL(), [&] { return set_global(application_log(), kUpper, level); });
}

doca_error_t doca_log_level_set_global_sdk_limit(uint32_t level) {
    return api(NON_NULL(), [&] { return set_global(sdk_log(), kLower, level); });
}

uint32_t doca_log_level_get_global_lower_limit(void) {
    return api_value(NON_NULL(), [] { return application_log().global_limit(kLower); });
}

uint32_t doca_log_level_get_global_upper_limit(void) {
    return api_value(NON_NULL(), [] { return application_log().global_limit(kUpper); });
}

uint32_t doca_log_level_get_global_sdk_limit(void) {
    return api_value(NON_NULL(), [] { return sdk_log().global_limit(kLower); });
}

doca_error_t doca_log_backend_set_level_lower_limit(doca_log_backend* backend, uint32_t level) {
    return api(NON_NULL(backend), [&] { return set_limit(application_log(), backend, kLower, level); });
}

doca_error_t doca_log_backend_set_level_upper_limit(doca_log_backend* backend, uint32_t level) {
    return api(NON_NULL(backend), [&] { return set_limit(application_log(), backend, kUpper, level); });
}

doca_error_t doca_log_backend_set_sdk_level(doca_log_backend* backend, uint32_t level) {
    return api(NON_NULL(backend), [&] { return set_limit(sdk_log(), backend, kLower, level); });
}

doca_error_t doca_log_backend_set_level_lower_limit_strict(doca_log_backend* backend) {
    return api(NON_NULL(backend), [&] { return make_strict(backend, kLower); });
}

doca_error_t doca_log_backend_set_level_upper_limit_strict(doca_log_backend* backend) {
    return api(NON_NULL(backend), [&] { return make_strict(backend, kUpper); });
}
