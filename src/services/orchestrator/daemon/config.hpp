// SPDX-License-Identifier: Apache-2.0
// What doca_grpc.conf means.
#pragma once

#include <vector>

#include "services/orchestrator/server/admission.hpp"

namespace softdpu::orchestrator {

struct Program {
    std::string name;  ///< In lower case.
    std::string path;
    /// Whether its port may be left to it, to admit whom it likes.
    bool unguarded = false;

    /// Where the executable is now. A bare name is sought beside the daemon, and then on PATH.
    std::string locate() const;
};

struct ListenerConfig {
    Address address;
    Admission admission;
    /// The listener's, and the daemon's own settings for what the listener does not set.
    Admission program_admission;
    std::vector<Program> programs;
};

/// Logs a mistake as "FILE:LINE: cause". What may be mended while the daemon runs is only a warning.
softdpu::Status load_config(const std::string& path, std::vector<ListenerConfig>& listeners);

}  // namespace softdpu::orchestrator
