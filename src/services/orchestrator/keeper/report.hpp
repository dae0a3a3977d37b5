// SPDX-License-Identifier: Apache-2.0
// Between the daemon and the keeper of one program, on a socket that keeps message boundaries. The daemon sends one
// byte, a signal for the program's process group. When its end closes, the keeper kills the program.
#pragma once

namespace softdpu::orchestrator {

inline constexpr int kKeeperFd = 3;

struct KeeperReport {
    enum Kind {
        kStarted,    ///< With the program's process id.
        kCannotRun,  ///< With an errno value.
        kEnded,      ///< With a status from waitpid. Nothing that the program started is left.
    };
    Kind kind;
    int value;
};

}  // namespace softdpu::orchestrator
