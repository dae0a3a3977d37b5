// SPDX-License-Identifier: Apache-2.0
#include <fmt/format.h>
#include <sys/wait.h>

#include "runtime/base/process.hpp"
#include "runtime/diag/fault_points.hpp"
#include "runtime/diag/options.hpp"
#include "runtime/diag/run_file.hpp"
#include "runtime/diag/run_findings.hpp"
#include "tools/softdpu/commands.hpp"
#include "tools/softdpu/run/supervisor.hpp"
#include "tools/softdpu/sdk/environment.hpp"

namespace softdpu::tool {

void print_fault_points() {
    fmt::print("{:<56} {:<6} {}\n", "POINT", "GROUP", "ACTIONS");
    for (const diag::FaultPoint& point : diag::fault_points())
        fmt::print("{:<56} {:<6} {}\n", point.name, point.group().empty() ? "-" : point.group(), point.actions());
}

void print_rules() {
    fmt::print("| Rule | Finds | Remedy |\n|---|---|---|\n");
    for (const diag::RuleText& rule : diag::rules())
        fmt::print("| `{}` | {} | {} |\n", rule.name, rule.meaning, rule.remedy);
}

bool findings_fail_run(bool check_is_flag) {
    std::string mode;
    if (settings::kCheck.read(mode) != DOCA_SUCCESS || (mode != "fail" && mode != "abort")) return false;
    return check_is_flag || !diag::run_collects_findings();
}

int repeat_program(const std::vector<std::string>& command, Repetition repetition, bool counts_findings) {
    constexpr int kTimedOut = 124;
    if (find_program(command[0]).empty()) return run_program(command);  // This prints why it cannot run.
    // Beginning the findings file here keeps the findings of all seeds. The trace is only that of the last.
    if (diag::findings_file().begin_run() != DOCA_SUCCESS) return 2;
    const uint64_t first = diag::options.seed.value_or(1);
    for (uint64_t seed = first; seed != first + repetition.count; ++seed) {
        ::setenv(settings::kSeed.variable, std::to_string(seed).c_str(), 1);
        const RunResult result = supervise(command, {counts_findings, repetition.timeout_seconds});
        if (result.interruption != 0) {
            fmt::print(stderr, "softdpu: stopped during seed {}\n", seed);
            return 128 + result.interruption;
        }
        if (result.status == 0 && !result.had_findings) continue;
        std::string outcome = result.status == 0 ? "had findings" : describe_end(result.status);
        if (result.timed_out) outcome = fmt::format("had not ended after {} s", repetition.timeout_seconds);
        fmt::print(stderr, "softdpu: seed {0} fails: the program {1}. To see it again, run with --seed {0}\n", seed,
                   outcome);
        if (result.timed_out) return kTimedOut;
        return WIFEXITED(result.status) ? exit_like_program(result) : 128 + WTERMSIG(result.status);
    }
    fmt::print(stderr, "softdpu: seeds {} to {} pass\n", first, first + repetition.count - 1);
    return 0;
}

}  // namespace softdpu::tool
