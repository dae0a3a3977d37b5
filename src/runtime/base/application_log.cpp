// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/application_log.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstring>
#include <set>

#include "runtime/base/log.hpp"
#include "runtime/base/log_backend.hpp"

namespace softdpu {
namespace {

constexpr size_t kMaxMessage = 64 << 10;

struct RateBucket {
    std::chrono::steady_clock::time_point opened;
    uint32_t written = 0;
};

constinit ProcessMutex log_registry_mutex;

struct LogRegistry {
    std::set<int> sources;
    int next_source = 1;
    std::vector<RateBucket> buckets;
};

LogRegistry& log_registry() SOFTDPU_REQUIRES(log_registry_mutex) {
    static auto& instance = *new LogRegistry;
    return instance;
}

}  // namespace

constinit RateLimit log_rate_limit;

int register_log_source() {
    const MutexLock lock(log_registry_mutex);
    log_registry().sources.insert(log_registry().next_source);
    return log_registry().next_source++;
}

Status unregister_log_source(int source) {
    if (const MutexLock lock(log_registry_mutex); log_registry().sources.erase(source) > 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "no log source has the number {}", source);
}

Status check_log_level(uint32_t level) {
    if (level >= DOCA_LOG_LEVEL_DISABLE && level <= DOCA_LOG_LEVEL_TRACE && level % 10 == 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the log level is {}; use one of 10, 20, 30, 40, 50, 60, 70", level);
}

Status write_application_log(const LogSite& site, const char* format, va_list arguments) {
    SOFTDPU_TRY(check_log_level(site.level));
    if (site.level == DOCA_LOG_LEVEL_DISABLE || !application_log().shows(site.level)) return DOCA_SUCCESS;
    fmt::basic_memory_buffer<char, 1024> message;
    message.resize(message.capacity());
    va_list copy;
    va_copy(copy, arguments);
    const int length = std::vsnprintf(message.data(), message.size(), format, copy);
    va_end(copy);
    if (length < 0) return fail(DOCA_ERROR_INVALID_VALUE, "the format does not suit its arguments");
    const size_t size = std::min(static_cast<size_t>(length), kMaxMessage);
    if (size >= message.size()) {
        message.resize(size + 1);
        std::vsnprintf(message.data(), message.size(), format, arguments);
    }
    const char* slash = std::strrchr(site.file, '/');
    fmt::basic_memory_buffer<char, 256> location;
    fmt::format_to(fmt::appender(location), "{}:{}", slash != nullptr ? slash + 1 : site.file, site.line);
    application_log().write(site.level, {location.data(), location.size()}, site.function, {message.data(), size});
    return DOCA_SUCCESS;
}

int register_rate_bucket() {
    const MutexLock lock(log_registry_mutex);
    log_registry().buckets.emplace_back();
    return static_cast<int>(log_registry().buckets.size() - 1);
}

Status admit_to_bucket(int bucket, bool& admitted) {
    if (const MutexLock lock(log_registry_mutex); static_cast<size_t>(bucket) < log_registry().buckets.size()) {
        RateBucket& state = log_registry().buckets[bucket];
        const auto now = std::chrono::steady_clock::now();
        if (state.written == 0 || now - state.opened >= std::chrono::seconds(log_rate_limit.seconds.load()))
            state = {now, 0};
        admitted = state.written < log_rate_limit.quantity;
        if (admitted) ++state.written;
        return DOCA_SUCCESS;
    }
    return fail(DOCA_ERROR_INVALID_VALUE, "no rate bucket has the number {}", bucket);
}

}  // namespace softdpu
