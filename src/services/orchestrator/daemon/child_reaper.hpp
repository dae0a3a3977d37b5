// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <functional>
#include <set>
#include <string>

#include "runtime/base/mutex.hpp"

namespace softdpu::orchestrator {

/// Reaps the daemon's supervisors. The daemon adopts the descendants of a killed supervisor, and this class kills them.
/// Thread-safe.
class ChildReaper {
public:
    static ChildReaper& instance();

    /// `spawn` returns the new supervisor's process id, or throws.
    pid_t add(const std::function<pid_t()>& spawn);
    /// Waits for the supervisor to exit, and returns the status from waitpid.
    int reap(pid_t supervisor);

private:
    ChildReaper();

    std::string children_file_;
    Mutex mutex_;
    /// The supervisors, and any children that the process had before it executed doca_grpc.
    std::set<pid_t> known_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::orchestrator
