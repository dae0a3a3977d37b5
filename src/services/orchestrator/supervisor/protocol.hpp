// SPDX-License-Identifier: Apache-2.0
// The messages between the daemon and a supervisor, on a SOCK_SEQPACKET socket. The daemon sends single bytes, each a
// signal for the program's process group. The supervisor kills the program when the daemon's end closes.
#pragma once

namespace softdpu::orchestrator {

inline constexpr int kSupervisorFd = 3;

struct SupervisorReport {
    enum Kind {
        kStarted,    ///< With the program's process id.
        kCannotRun,  ///< With an errno value.
        kEnded,      ///< With a status from waitpid. Nothing that the program started is left.
    };
    Kind kind;
    int value;
};

}  // namespace softdpu::orchestrator
