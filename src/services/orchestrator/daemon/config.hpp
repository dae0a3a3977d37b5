// SPDX-License-Identifier: Apache-2.0
// The daemon's configuration, doca_grpc.conf.
#pragma once

#include <vector>

#include "services/orchestrator/server/admission.hpp"

namespace softdpu::orchestrator {

struct ProgramConfig {
    std::string name;  ///< In lower case.
    std::string path;
    /// Whether the program may serve its port with neither the guard nor libsoftdpu_grpc.
    bool unguarded = false;

    /// Where the executable is now. A bare name is sought beside the daemon, and then on PATH.
    std::string locate() const;
};

struct ListenerConfig {
    HostPort address;
    AdmissionPolicy admission;
    /// The policy of the programs' ports: the listener's, with the daemon's environment filling any gaps.
    AdmissionPolicy program_admission;
    std::vector<ProgramConfig> programs;
};

/// Logs a mistake as "FILE:LINE: cause". A missing executable is only a warning, as it may appear later.
softdpu::Status load_config(const std::string& path, std::vector<ListenerConfig>& listeners);

}  // namespace softdpu::orchestrator
