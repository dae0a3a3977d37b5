// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/wait.h>

#include <csignal>
#include <cstdio>

namespace softdpu::orchestrator {

/// Kills the orphans that a subreaper has adopted. `list` is the file in /proc with its main thread's children. Each
/// death can add orphans, so the list is read again until a pass kills nothing.
template <class Predicate>
void kill_orphans(const char* list, const Predicate& is_exempt) {
    for (int killed = 1; killed > 0;) {
        killed = 0;
        FILE* children = std::fopen(list, "re");
        // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel writes these numbers.
        for (pid_t pid = 0; children != nullptr && std::fscanf(children, "%d", &pid) == 1;) {
            // waitpid proves that the process is our child, even if /proc belongs to another namespace.
            if (is_exempt(pid) || ::waitpid(pid, nullptr, WNOHANG) < 0) continue;
            siginfo_t info{};
            const bool alive = ::waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
            if (alive && ::kill(pid, SIGKILL) != 0) continue;
            if (alive) ::waitpid(pid, nullptr, 0);
            ++killed;
        }
        if (children != nullptr) std::fclose(children);
    }
}

}  // namespace softdpu::orchestrator
