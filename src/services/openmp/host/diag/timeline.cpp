// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/diag/timeline.hpp"

#include <fmt/format.h>

#include <set>

#include "runtime/diag/stats.hpp"
#include "runtime/diag/trace.hpp"

namespace softdpu::openmp::timeline {
namespace {

using diag::json_string;

constexpr std::string_view kCategory = "openmp";
constexpr int64_t kNoLatency = -1;

void count(const std::string& name, bool failed, uint64_t bytes, int64_t nanoseconds) {
    if (!diag::options.stats) return;
    const auto held = diag::lock();
    static auto& rows = *new std::set<std::string>;
    diag::count_in_stats(*rows.insert(name).first, failed, bytes, nanoseconds);
}

/// The trace takes a name as the inside of a JSON string.
std::string escaped(const std::string& name) {
    const std::string quoted = json_string(name);
    return quoted.substr(1, quoted.size() - 2);
}

std::string item_members(const char* name, uintptr_t host, uint64_t device, size_t size) {
    return fmt::format(R"("item":{},"declared":{},"host":"{:#x}","device":"{:#x}","bytes":{})",
                       json_string(item_name(name)), json_string(declaration_of(name)), host, device, size);
}

std::string mapping_name(const MapEntry& mapping) { return "omp.map " + item_label(mapping.name); }

}  // namespace

void add_construct(ConstructKind kind, const ConstructPlace& place, const ConstructSummary& summary) {
    if (!is_on()) return;
    constexpr const char* kNames[] = {"omp.target ", "omp.enter_data ", "omp.exit_data ", "omp.update "};
    const std::string name = kNames[static_cast<size_t>(kind)] + place.label();
    count(name, summary.failed, summary.bytes_to_device + summary.bytes_from_device,
          diag::trace_clock() - summary.start);
    if (!diag::options.trace) return;
    diag::trace_span(
        kCategory, escaped(name), summary.start,
        fmt::format(R"("file":{},"line":{},"function":{},"bytes_to_device":{},"bytes_from_device":{},"failed":{})",
                    json_string(place.file), place.line, json_string(place.function), summary.bytes_to_device,
                    summary.bytes_from_device, summary.failed));
}

void add_kernel(std::string_view symbol, const ConstructPlace& place, int64_t start) {
    if (!is_on()) return;
    const std::string name = "omp.kernel " + place.label();
    count(name, false, 0, diag::trace_clock() - start);
    if (diag::options.trace) diag::trace_span(kCategory, escaped(name), start, R"("symbol":)" + json_string(symbol));
}

void add_copy(const DataCopy& copy, int64_t start) {
    if (!is_on()) return;
    const std::string name = (copy.to_device ? "omp.to " : "omp.from ") + item_label(copy.name);
    // A small copy only joins a batch, so it has no time of its own.
    const bool timed = copy.size > kInlineLimit;
    count(name, false, copy.size, timed ? diag::trace_clock() - start : kNoLatency);
    if (!diag::options.trace) return;
    const std::string members = item_members(copy.name, copy.host, copy.device, copy.size);
    if (timed) return diag::trace_span(kCategory, escaped(name), start, members);
    diag::trace_instant(kCategory, escaped(name), members);
}

void begin_mapping(const MapEntry& mapping) {
    if (!is_on()) return;
    const size_t size = mapping.end - mapping.begin;
    count(mapping_name(mapping), false, size, kNoLatency);
    if (!diag::options.trace) return;
    diag::trace_task(true, escaped(mapping_name(mapping)), mapping.begin, diag::trace_clock(),
                     item_members(mapping.name, mapping.begin, mapping.device, size), kCategory);
}

void end_mapping(const MapEntry& mapping) {
    if (!diag::options.trace) return;
    diag::trace_task(false, escaped(mapping_name(mapping)), mapping.begin, diag::trace_clock(), "", kCategory);
}

}  // namespace softdpu::openmp::timeline
