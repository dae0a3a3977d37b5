// SPDX-License-Identifier: Apache-2.0
// The parameters of a run. One table of them drives the flags, the printed summary, the records and the sweeps.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace softdpu::dpa_perf {

enum class EntryOperation : uint8_t { kUpdate, kDisableEnable };
enum class HashAlgorithm : uint8_t { kRandom, kIdentity };
enum class WorkPolicy : uint8_t { kSequential, kRandom };
enum class PipelinePolicy : uint8_t { kEntries, kResources };

struct Workload {
    EntryOperation operation = EntryOperation::kUpdate;
    uint32_t burst_size = 64;
    uint32_t queue_size = 1024;
    uint32_t completion_threshold = 256;
    uint32_t num_tables = 8;  ///< Per worker.
    uint32_t table_size = 1024;
    uint32_t num_workers = 1;
    HashAlgorithm algorithm = HashAlgorithm::kRandom;
    WorkPolicy work_policy = WorkPolicy::kSequential;
    PipelinePolicy pipeline_policy = PipelinePolicy::kEntries;
    bool warmup = true;
    bool traffic = false;
    uint32_t num_operations = 5'000'000;  ///< Per worker and iteration.
    uint32_t num_iterations = 10;

    uint32_t all_tables() const { return num_workers * num_tables; }
    uint32_t entries_per_worker() const { return num_tables * table_size; }

    /// Checks the constraints between parameters. Throws kBadInput for the first that is broken.
    void check_rules() const;
};

struct Parameter {
    std::string name;  ///< The flag, without its dashes.
    std::string help;
    uint32_t (*get)(const Workload&);
    void (*set)(Workload&, uint32_t);
    uint32_t maximum;  ///< For a numeric parameter, whose minimum is 1.
    std::vector<std::string_view> choices;

    bool is_switch() const { return !choices.empty() && choices[0] == "off"; }
    /// Describes the legal values, for help and error messages.
    std::string allowed() const;
    std::string text(const Workload& workload) const;
    /// Ignores letter case. Throws kBadInput.
    void parse(std::string_view value, Workload& workload) const;
};

std::span<const Parameter> parameters();

inline constexpr uint16_t kMarkerSelector = 65432;
inline constexpr uint32_t kSelectorValues = 32768;

/// The path selector of an entry after `updates` updates. It differs between neighbours, and between updates.
constexpr uint16_t selector_of(uint32_t entry, uint64_t updates) {
    constexpr uint32_t kLowest = 1024;
    constexpr uint32_t kStep = 20001;
    static_assert(kLowest + kSelectorValues <= kMarkerSelector);
    return static_cast<uint16_t>(kLowest + (entry + updates * kStep) % kSelectorValues);
}

/// An entry's state after `visits` disable-enable requests. Neighbours alternate, so half of a table stays enabled.
constexpr bool is_disabled(uint32_t entry, uint64_t visits) { return visits > 0 && (entry + visits) % 2 == 1; }

}  // namespace softdpu::dpa_perf
