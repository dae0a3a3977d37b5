// SPDX-License-Identifier: Apache-2.0
// The timeline, in the JSON form of the Trace Event format. Each function does nothing unless SOFTDPU_TRACE is set.
// Names and categories need no escaping, and `args` is the inside of a JSON object.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace softdpu::diag {

/// Nanoseconds on a clock that all the processes of a machine share.
int64_t trace_clock();

/// Quotes and escapes any bytes as a JSON string.
std::string json_string(std::string_view text);

void trace_instant(std::string_view category, std::string_view name, std::string_view args);

/// Records a span on this thread from `start` until now. `extra` is more members of the event, each with a comma in
/// front.
void trace_span(std::string_view category, std::string_view name, int64_t start, std::string_view args,
                std::string_view extra = {});

/// Records a task's submission if `begins`, and otherwise its completion. Another category serves anything else that
/// may overlap its like, and end on another thread.
void trace_task(bool begins, std::string_view name, uint64_t id, int64_t time, std::string_view args,
                std::string_view category = "task");

}  // namespace softdpu::diag
