// SPDX-License-Identifier: Apache-2.0
// How `softdpu run --offload-mpi` gets libsoftdpu_mpi into every rank.
#pragma once

#include <string>
#include <vector>

namespace softdpu::tool {

/// Open MPI hands only its own variables to other machines. So it is told to start each rank as
/// `softdpu --mpi-rank MINIMUM PROGRAM...`.
inline constexpr const char* kMpiRankFlag = "--mpi-rank";

/// If the settings ask for the offload, sets the launchers' variables and returns the entry for LD_PRELOAD. Throws an
/// Error if this installation lacks the library.
std::vector<std::string> prepare_mpi_offload();

}  // namespace softdpu::tool
