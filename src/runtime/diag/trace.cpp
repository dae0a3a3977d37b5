// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/trace.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <nlohmann/json.hpp>

#include "runtime/base/thread.hpp"
#include "runtime/diag/options.hpp"
#include "runtime/diag/run_file.hpp"

namespace softdpu::diag {
namespace {

std::string microseconds(int64_t nanoseconds) {
    return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

void name_process(pid_t pid) {
    std::string name = program_invocation_short_name;
    if (std::string side; settings::kSide.read(side) == DOCA_SUCCESS && side != "any") name += " (" + side + ")";
    trace_file().add(fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}},)"
                                 "\n",
                                 pid, json_string(name)));
}

void add_event(char phase, std::string_view category, std::string_view name, int64_t time, std::string_view args,
               std::string_view extra) {
    static std::atomic<pid_t> named{0};
    const pid_t pid = ::getpid();
    if (named.exchange(pid) != pid) name_process(pid);
    fmt::memory_buffer line;
    fmt::format_to(fmt::appender(line),
                   R"({{"ph":"{}","cat":"{}","name":"{}","ts":{},"pid":{},"tid":{},"args":{{{}}}{}}},)"
                   "\n",
                   phase, category, name, microseconds(time), pid, thread_id(), args, extra);
    trace_file().add({line.data(), line.size()});
}

}  // namespace

int64_t trace_clock() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

std::string json_string(std::string_view text) {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void trace_instant(std::string_view category, std::string_view name, std::string_view args) {
    if (options.trace) add_event('i', category, name, trace_clock(), args, R"(,"s":"t")");
}

void trace_span(std::string_view category, std::string_view name, int64_t start, std::string_view args,
                std::string_view extra) {
    if (!options.trace) return;
    add_event('X', category, name, start, args,
              fmt::format(R"(,"dur":{}{})", microseconds(trace_clock() - start), extra));
}

void trace_task(bool begins, std::string_view name, uint64_t id, int64_t time, std::string_view args,
                std::string_view category) {
    if (!options.trace) return;
    add_event(begins ? 'b' : 'e', category, name, time, args, fmt::format(R"(,"id2":{{"local":"{:#x}"}})", id));
}

}  // namespace softdpu::diag
