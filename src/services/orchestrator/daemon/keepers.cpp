// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/keepers.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <fstream>

#include "services/orchestrator/keeper/orphans.hpp"

namespace softdpu::orchestrator {

Keepers& Keepers::instance() {
    static auto& keepers = *new Keepers;
    return keepers;
}

Keepers::Keepers() : children_file_("/proc/self/task/" + std::to_string(::getpid()) + "/children") {
    std::ifstream children(children_file_);
    for (pid_t pid = 0; children >> pid;) spared_.insert(pid);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

pid_t Keepers::add(const std::function<pid_t()>& spawn) {
    const MutexLock lock(mutex_);
    return *spared_.insert(spawn()).first;
}

int Keepers::reap(pid_t keeper) {
    siginfo_t end{};
    ::waitid(P_PID, keeper, &end, WEXITED | WNOWAIT);
    // Under the lock, so that the list of children does not shrink while another thread reads it.
    const MutexLock lock(mutex_);
    int status = 0;
    ::waitpid(keeper, &status, 0);
    spared_.erase(keeper);
    if (!WIFSIGNALED(status)) return status;
    // Each keeper starts a session, so nothing in the daemon's own comes from a program.
    kill_orphans(children_file_.c_str(),
                 [spared = spared_](pid_t pid) { return spared.contains(pid) || ::getsid(pid) == ::getsid(0); });
    return status;
}

}  // namespace softdpu::orchestrator
