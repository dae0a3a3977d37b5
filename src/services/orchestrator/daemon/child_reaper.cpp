// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/child_reaper.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <fstream>

#include "services/orchestrator/supervisor/orphans.hpp"

namespace softdpu::orchestrator {

ChildReaper& ChildReaper::instance() {
    static auto& reaper = *new ChildReaper;
    return reaper;
}

ChildReaper::ChildReaper() : children_file_("/proc/self/task/" + std::to_string(::getpid()) + "/children") {
    std::ifstream children(children_file_);
    for (pid_t pid = 0; children >> pid;) known_.insert(pid);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

pid_t ChildReaper::add(const std::function<pid_t()>& spawn) {
    const MutexLock lock(mutex_);
    return *known_.insert(spawn()).first;
}

int ChildReaper::reap(pid_t supervisor) {
    siginfo_t end{};
    ::waitid(P_PID, supervisor, &end, WEXITED | WNOWAIT);
    // Reap under the lock, so that the list of children does not shrink while another thread reads it.
    const MutexLock lock(mutex_);
    int status = 0;
    ::waitpid(supervisor, &status, 0);
    known_.erase(supervisor);
    if (!WIFSIGNALED(status)) return status;
    // Each supervisor starts a session, so a process in the daemon's session does not come from a program.
    kill_orphans(children_file_.c_str(),
                 [known = known_](pid_t pid) { return known.contains(pid) || ::getsid(pid) == ::getsid(0); });
    return status;
}

}  // namespace softdpu::orchestrator
