// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_log.h>

#include <atomic>
#include <cstdio>
#include <deque>
#include <functional>
#include <string_view>

#include "runtime/base/mutex.hpp"

namespace softdpu {

/// Delivers one formatted line, which ends in a newline.
using LogSink = std::function<void(uint32_t level, std::string_view line)>;

LogSink file_sink(FILE* file);
LogSink descriptor_sink(int fd);
LogSink syslog_sink(const char* name);
LogSink buffer_sink(char* buffer, size_t capacity, log_flush_callback handler);

/// A span of levels. Larger numbers are more verbose, and DOCA calls the verbose end the "lower" limit.
struct LevelRange {
    uint32_t upper = DOCA_LOG_LEVEL_CRIT;
    uint32_t lower = DOCA_LOG_LEVEL_INFO;
};

class LogStream;

/// One destination of a stream's messages.
struct LogBackend {
    LogStream* stream;
    LogSink sink;
    LevelRange shown;
    /// Strict limits: `shown` never grows past these.
    LevelRange allowed;
};

/// The back ends of the application's messages, or of the SDK's. Thread-safe, and usable before and after main.
class LogStream {
public:
    static constexpr LevelRange kAllLevels{DOCA_LOG_LEVEL_DISABLE, DOCA_LOG_LEVEL_TRACE};

    /// Until it gets a back end, the stream writes to stderr up to `fallback_level`.
    explicit LogStream(uint32_t fallback_level);

    LogBackend& add(LogSink sink, LevelRange allowed = kAllLevels);

    /// `limit` is &LevelRange::lower or &LevelRange::upper.
    using Limit = uint32_t LevelRange::*;
    uint32_t global_limit(Limit limit);
    void set_global_limit(Limit limit, uint32_t level);
    void set_limit(LogBackend& backend, Limit limit, uint32_t level);
    void make_strict(LogBackend& backend, Limit limit);

    /// Whether any back end may show this level. Takes no lock, so test it before formatting a message.
    bool shows(uint32_t level) const { return level <= most_verbose_.load(std::memory_order_relaxed); }
    void write(uint32_t level, std::string_view location, std::string_view function, std::string_view message);

private:
    void apply_limits() SOFTDPU_REQUIRES(mutex_);

    ProcessMutex mutex_;
    std::deque<LogBackend> backends_ SOFTDPU_GUARDED_BY(mutex_);
    LevelRange defaults_ SOFTDPU_GUARDED_BY(mutex_);
    uint32_t fallback_level_ SOFTDPU_GUARDED_BY(mutex_);
    std::atomic<uint32_t> most_verbose_;
};

LogStream& application_log();

/// A card is silent unless the program asks for SDK messages. softdpu sends warnings and errors to stderr instead.
LogStream& sdk_log();

}  // namespace softdpu
