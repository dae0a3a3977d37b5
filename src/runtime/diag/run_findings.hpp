// SPDX-License-Identifier: Apache-2.0
// Carries findings to `softdpu run --check` from all its descendants. They append to a temporary file that an
// environment variable names. That works even for processes that close their descriptors, change user or enter a
// network namespace.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace softdpu::diag {

/// The exit status of a run that would have succeeded without its findings. ThreadSanitizer has the same.
inline constexpr int kFindingsStatus = 66;

/// Collects the findings of the processes that this one starts from now on. An outer run gets them too.
class RunFindings {
public:
    struct Finding {
        std::string rule;
        std::string text;
        bool shown = false;  ///< Whether it was already printed to this process's stderr.
    };

    /// Throws if it cannot make its file.
    RunFindings();
    RunFindings(const RunFindings&) = delete;
    RunFindings& operator=(const RunFindings&) = delete;
    ~RunFindings();

    std::vector<Finding> read() const;

private:
    std::filesystem::path path_;
    std::string outer_;
};

/// Whether some run collects this process's findings.
bool run_collects_findings();
void add_run_finding(std::string_view rule, std::string_view text);

/// For SOFTDPU_CHECK=fail outside `softdpu run`: a process that had a finding does not exit with 0.
void set_fail_on_findings(bool wanted);
/// Call this after an exiting process's last checks.
void end_checks();

}  // namespace softdpu::diag
