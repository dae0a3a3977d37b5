// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <unordered_map>

#include "runtime/core/task/memory_checks.hpp"
#include "runtime/diag/watchdog.hpp"

namespace softdpu {

/// SOFTDPU_CHECK's rules on the life cycle of one context's tasks. Each function is called at one step of that cycle.
class TaskChecks {
public:
    explicit TaskChecks(Context& context) : context_(context) {}

    void allocated(const Task& task);
    void freed(const Task& task);
    /// An error keeps the task from being submitted.
    Status submitting(const Task& task) const;
    void submitted(const Task& task, uint32_t flags);
    void flushed(const Task& task);
    /// The task's callback now needs only a progress call.
    [[gnu::noinline]] void due(const Task& task);
    void delivering(const Task& task, size_t written);

    void stopping();
    /// Called when the program tries to destroy the context.
    void destroying();

private:
    struct CheckedTask {
        diag::CallSite submitted;
        bool reported_later = false;
        diag::Watchdog watchdog;
        MemoryChecks memory;
    };

    void expect_free(const Task& task, CheckedTask& checked);

    Context& context_;
    std::unordered_map<const Task*, CheckedTask> tasks_;  // One for each allocated task.
    diag::Watchdog report_watchdog_;                      // Expects a task that releases the held reports.
    diag::CallSite stopped_;
};

}  // namespace softdpu
