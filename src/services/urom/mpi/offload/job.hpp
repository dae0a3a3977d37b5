// SPDX-License-Identifier: Apache-2.0
// The offload's start within MPI_Init, and its end within MPI_Finalize.
#pragma once

#include <bitset>

#include "services/urom/mpi/offload/report.hpp"

namespace softdpu::urom::mpi {

/// The same on all ranks.
struct JobSettings {
    bool is_running = false;
    uint64_t minimum = 0;  ///< The fewest bytes for which a collective is offloaded.
    std::bitset<static_cast<size_t>(Function::kCount)> withheld;
};
inline JobSettings job;

}  // namespace softdpu::urom::mpi
