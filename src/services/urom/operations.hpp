// SPDX-License-Identifier: Apache-2.0
// The operations of softdpu's own plugin, which the daemon can withhold one by one.
#pragma once

#include <array>
#include <string_view>

namespace softdpu::urom {

inline constexpr std::array<std::string_view, 8> kOperationNames{"put",  "get",          "fence",      "fetch-add",
                                                                 "swap", "compare-swap", "accumulate", "lock"};
inline constexpr std::array<std::string_view, 8> kCollectiveNames{"barrier",   "broadcast", "reduce",     "allreduce",
                                                                  "allgather", "alltoall",  "allgatherv", "alltoallv"};

/// In a worker's environment: the names from both lists that are exposed, separated by commas. No host can change it.
inline constexpr const char* kExposedVariable = "SOFTDPU_UROM_EXPOSED";

}  // namespace softdpu::urom
