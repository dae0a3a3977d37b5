// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstdarg>
#include <cstdint>

#include "runtime/base/status.hpp"

// The program's own messages: their sources, their formatting and their rate limits. Thread-safe.
namespace softdpu {

int register_log_source();
Status unregister_log_source(int source);

struct LogSite {
    uint32_t level;
    const char* file;
    int line;
    const char* function;
};

Status check_log_level(uint32_t level);
Status write_application_log(const LogSite& site, const char* format, va_list arguments);

/// Each bucket admits `quantity` messages in `seconds`.
struct RateLimit {
    std::atomic<uint16_t> quantity{1};
    std::atomic<uint16_t> seconds{2};
};
extern constinit RateLimit log_rate_limit;

int register_rate_bucket();
/// Counts a message against its bucket, and sets `admitted` if the rate limit lets it through.
Status admit_to_bucket(int bucket, bool& admitted);

}  // namespace softdpu
