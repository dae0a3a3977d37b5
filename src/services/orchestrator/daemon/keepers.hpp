// SPDX-License-Identifier: Apache-2.0
// The daemon's children. It adopts what a keeper that is killed leaves behind, and ends that. Thread-safe.
#pragma once

#include <sys/types.h>

#include <functional>
#include <set>
#include <string>

#include "runtime/base/mutex.hpp"

namespace softdpu::orchestrator {

class Keepers {
public:
    static Keepers& instance();

    /// `spawn` gives the new keeper's process id, or throws.
    pid_t add(const std::function<pid_t()>& spawn);
    /// Waits for its end, and gives the status.
    int reap(pid_t keeper);

private:
    Keepers();

    std::string children_file_;
    Mutex mutex_;
    /// The keepers, and the children that the daemon had before it was the daemon.
    std::set<pid_t> spared_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::orchestrator
