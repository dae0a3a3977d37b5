// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/log_backend.hpp"

#include <fmt/format.h>
#include <syslog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <string>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu {
namespace {

struct LevelStyle {
    std::string_view tag;
    int syslog_priority;
};

LevelStyle style(uint32_t level) {
    constexpr std::array<LevelStyle, 6> kStyles{{{"CRT", LOG_CRIT},
                                                 {"ERR", LOG_ERR},
                                                 {"WRN", LOG_WARNING},
                                                 {"INF", LOG_INFO},
                                                 {"DBG", LOG_DEBUG},
                                                 {"TRC", LOG_DEBUG}}};
    return kStyles[std::clamp<uint32_t>(level / 10, 2, 7) - 2];
}

/// Creates both streams at load. A fork during another thread's first use would leave the child waiting on the guard of
/// the static variable.
[[gnu::constructor]] void open_logs() {
    sdk_log();
    application_log();
}

}  // namespace

LogSink file_sink(FILE* file) {
    return [file](uint32_t, std::string_view line) {
        std::fwrite(line.data(), 1, line.size(), file);
        std::fflush(file);
    };
}

LogSink descriptor_sink(int fd) {
    return [fd](uint32_t, std::string_view line) { write_all(fd, line); };
}

LogSink syslog_sink(const char* name) {
    // openlog keeps the pointer, and has one name for the whole process: the latest wins.
    static constinit ProcessMutex mutex;
    const MutexLock lock(mutex);
    static auto& names = *new std::deque<std::string>;
    ::openlog(names.emplace_back(name).c_str(), LOG_PID, LOG_USER);
    return [](uint32_t level, std::string_view line) {
        ::syslog(style(level).syslog_priority, "%.*s", static_cast<int>(line.size() - 1), line.data());
    };
}

LogSink buffer_sink(char* buffer, size_t capacity, log_flush_callback handler) {
    return [=](uint32_t, std::string_view line) {
        buffer[line.copy(buffer, capacity - 1)] = '\0';
        handler(buffer);
    };
}

LogStream::LogStream(uint32_t fallback_level) : fallback_level_(fallback_level), most_verbose_(fallback_level) {}

LogBackend& LogStream::add(LogSink sink, LevelRange allowed) {
    const MutexLock lock(mutex_);
    backends_.push_back({this, std::move(sink), defaults_, allowed});
    apply_limits();
    return backends_.back();
}

uint32_t LogStream::global_limit(Limit limit) {
    const MutexLock lock(mutex_);
    return defaults_.*limit;
}

void LogStream::set_global_limit(Limit limit, uint32_t level) {
    const MutexLock lock(mutex_);
    defaults_.*limit = level;
    for (LogBackend& backend : backends_) backend.shown.*limit = level;
    if (this == &sdk_log()) fallback_level_ = defaults_.lower;
    apply_limits();
}

void LogStream::set_limit(LogBackend& backend, Limit limit, uint32_t level) {
    const MutexLock lock(mutex_);
    backend.shown.*limit = level;
    apply_limits();
}

void LogStream::make_strict(LogBackend& backend, Limit limit) {
    const MutexLock lock(mutex_);
    backend.allowed.*limit = backend.shown.*limit;
}

void LogStream::apply_limits() {
    uint32_t most_verbose = backends_.empty() ? fallback_level_ : 0;
    for (LogBackend& backend : backends_) {
        backend.shown.lower = std::min(backend.shown.lower, backend.allowed.lower);
        backend.shown.upper = std::max(backend.shown.upper, backend.allowed.upper);
        most_verbose = std::max(most_verbose, backend.shown.lower);
    }
    most_verbose_.store(most_verbose, std::memory_order_relaxed);
}

void LogStream::write(uint32_t level, std::string_view location, std::string_view function, std::string_view message) {
    const int saved_errno = errno;  // Programs log a failure and then test errno.
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    fmt::basic_memory_buffer<char, 2048> buffer;

    const MutexLock lock(mutex_);
    tm local{};
    ::localtime_r(&now.tv_sec, &local);
    fmt::format_to(fmt::appender(buffer), "[{:02}:{:02}:{:02}:{:06}][{}][DOCA][{}][{}][{}] {}\n", local.tm_hour,
                   local.tm_min, local.tm_sec, now.tv_nsec / 1000, ::gettid(), style(level).tag, location, function,
                   message);
    const std::string_view line(buffer.data(), buffer.size());
    if (backends_.empty()) write_all(STDERR_FILENO, line);
    for (size_t i = 0; i < backends_.size(); ++i) {  // NOLINT(modernize-loop-convert): a handler may add back ends.
        const LogBackend& backend = backends_[i];
        if (level >= backend.shown.upper && level <= backend.shown.lower) backend.sink(level, line);
    }
    errno = saved_errno;
}

LogStream& application_log() {
    static auto& stream = *new LogStream(DOCA_LOG_LEVEL_DISABLE);
    return stream;
}

LogStream& sdk_log() {
    static auto& stream = *new LogStream(DOCA_LOG_LEVEL_WARNING);
    return stream;
}

}  // namespace softdpu
