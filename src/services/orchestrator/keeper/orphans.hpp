// SPDX-License-Identifier: Apache-2.0
// Ends what a subreaper has adopted.
#pragma once

#include <sys/wait.h>

#include <csignal>
#include <cstdio>

namespace softdpu::orchestrator {

/// `list` is the file in /proc with the children of the main thread. Each death hands it more orphans, so this goes
/// round until none is left that it may kill.
template <class Spare>
void kill_orphans(const char* list, const Spare& is_spared) {
    for (int killed = 1; killed > 0;) {
        killed = 0;
        FILE* children = std::fopen(list, "re");
        // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel writes these numbers.
        for (pid_t pid = 0; children != nullptr && std::fscanf(children, "%d", &pid) == 1;) {
            // Asking about it first shows that it is a child, even if /proc is another namespace's.
            if (is_spared(pid) || ::waitpid(pid, nullptr, WNOHANG) < 0) continue;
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
