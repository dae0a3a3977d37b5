// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <unordered_map>

#include "runtime/core/task/memory_checks.hpp"
#include "runtime/diag/duty.hpp"

namespace softdpu {

/// The rules on the life of one context's tasks. Each function is a step in that life.
class TaskChecks {
public:
    explicit TaskChecks(Context& context) : context_(context) {}

    void allocated(const Task& task);
    void freed(const Task& task);
    /// An error keeps the task from being submitted.
    Status submitting(const Task& task) const;
    void submitted(const Task& task, uint32_t flags);
    void flushed(const Task& task);
    /// Only progress is needed for its callback.
    [[gnu::noinline]] void due(const Task& task);
    void delivering(const Task& task, size_t written);

    void stopping();
    /// The program tries to destroy the context.
    void destroying();

private:
    struct Watch {
        diag::Place submitted;
        bool reported_later = false;
        diag::Duty duty;
        Footprint footprint;
    };

    void owe_free(const Task& task, Watch& watch);

    Context& context_;
    std::unordered_map<const Task*, Watch> watches_;  // Of the tasks that are allocated.
    diag::Duty closing_task_;                         // One that has the held reports delivered.
    diag::Place stopped_;
};

}  // namespace softdpu
