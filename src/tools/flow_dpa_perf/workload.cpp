// SPDX-License-Identifier: Apache-2.0
#include "tools/flow_dpa_perf/workload.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "runtime/base/text.hpp"
#include "tools/flow_dpa_perf/check.hpp"

namespace softdpu::dpa_perf {
namespace {

constexpr uint64_t kMaxEntries = 1 << 22;

template <auto kField>
Parameter parameter(const char* name, const char* help, uint32_t maximum, std::vector<std::string_view> choices = {}) {
    const auto get = [](const Workload& workload) { return static_cast<uint32_t>(workload.*kField); };
    const auto set = [](Workload& workload, uint32_t value) {
        workload.*kField = static_cast<std::remove_reference_t<decltype(workload.*kField)>>(value);
    };
    return {name, help, get, set, maximum, std::move(choices)};
}

}  // namespace

std::span<const Parameter> parameters() {
    using W = Workload;
    static const Parameter kAll[] = {
        parameter<&W::operation>("operation", "What workers do to entries", 0, {"update", "disable-enable"}),
        parameter<&W::burst_size>("burst-size", "Requests to a flush; it divides tables x table size", 65536),
        parameter<&W::queue_size>("queue-size", "Requests that a worker's queue holds; a power of two", 65536),
        parameter<&W::completion_threshold>("completion-threshold", "Poll when so many requests are open", 65536),
        parameter<&W::num_tables>("num-tables", "Hash pipes of each worker", 256),
        parameter<&W::table_size>("table-size", "Entries of each table", 65536),
        parameter<&W::num_workers>("num-workers", "DPA threads", 8),
        parameter<&W::algorithm>("hash-algo", "How a packet gets its entry", 0, {"random", "identity"}),
        parameter<&W::work_policy>("work-policy", "The order of a worker's entries", 0, {"sequential", "random"}),
        parameter<&W::pipeline_policy>("pipeline-policy", "What requests change", 0, {"entries", "resources"}),
        parameter<&W::warmup>("warmup", "Begin with an iteration that does not count", 0, {"off", "on"}),
        parameter<&W::traffic>("traffic", "Measure while a thread sends packets at full speed", 0, {"off", "on"}),
        parameter<&W::num_operations>("num-operations", "Of each worker, in each iteration", 1'000'000'000),
        parameter<&W::num_iterations>("num-iterations", "Iterations that count", 1000),
    };
    return kAll;
}

std::string Parameter::allowed() const {
    return choices.empty() ? fmt::format("1 to {}", maximum) : fmt::format("{}", fmt::join(choices, " or "));
}

std::string Parameter::text(const Workload& workload) const {
    return choices.empty() ? std::to_string(get(workload)) : std::string(choices[get(workload)]);
}

void Parameter::parse(std::string_view value, Workload& workload) const {
    const std::string word = lowercase(trimmed(value));
    if (const auto found = std::ranges::find(choices, word); found != choices.end()) {
        return set(workload, static_cast<uint32_t>(found - choices.begin()));
    }
    const uint64_t number = parse_unsigned(word).value_or(0);
    if (number < 1 || number > maximum)
        throw Error(kBadInput, "--{} is {}; it must be {}", name, quote(value), allowed());
    set(workload, static_cast<uint32_t>(number));
}

void Workload::check_rules() const {
    if (!std::has_single_bit(queue_size))
        throw Error(kBadInput, "--queue-size is {}; it must be a power of two", queue_size);
    if (entries_per_worker() % burst_size != 0) {
        throw Error(kBadInput, "--burst-size is {}; it must divide --num-tables x --table-size, which is {}",
                    burst_size, entries_per_worker());
    }
    if (burst_size > queue_size) {
        throw Error(kBadInput, "--burst-size is {}; the queue must hold it, and --queue-size is {}", burst_size,
                    queue_size);
    }
    if (completion_threshold > queue_size) {
        throw Error(kBadInput, "--completion-threshold is {}; the queue must hold it, and --queue-size is {}",
                    completion_threshold, queue_size);
    }
    if (algorithm == HashAlgorithm::kIdentity && operation == EntryOperation::kDisableEnable) {
        throw Error(kBadInput, "--hash-algo identity cannot disable entries; it needs --operation update");
    }
    if (const uint64_t entries = uint64_t{all_tables()} * table_size; entries > kMaxEntries) {
        throw Error(kBadInput, "--num-workers x --num-tables x --table-size is {}; the limit is {} entries", entries,
                    kMaxEntries);
    }
}

}  // namespace softdpu::dpa_perf
