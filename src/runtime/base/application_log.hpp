// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdarg>
#include <cstdint>

#include "runtime/base/status.hpp"

// The program's own messages: their sources, their formatting and their rate limits. Thread-safe.
namespace softdpu {

int register_log_source(const char* name);
Status unregister_log_source(int source);

struct LogSite {
    uint32_t level;
    const char* file;
    int line;
    const char* function;
};

Status check_log_level(uint32_t level);
Status write_application_log(const LogSite& site, const char* format, va_list arguments);

struct RateLimit {
    uint16_t quantity = 1;
    uint16_t seconds = 2;
};

uint16_t rate_limit(uint16_t RateLimit::* field);
void set_rate_limit(uint16_t RateLimit::* field, uint16_t value);
int register_rate_bucket();
/// Counts a message against its bucket, and sets `admitted` if the rate limit lets it through.
Status admit_to_bucket(int bucket, bool& admitted);

}  // namespace softdpu
