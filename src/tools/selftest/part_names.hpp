// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string_view>

namespace softdpu::tool {

/// In the order in which they run. The help of `softdpu selftest` lists them too.
inline constexpr std::string_view kSelftestPartNames[] = {"core",   "ec",  "sha",  "aes_gcm", "compress", "shm",
                                                          "tcp",    "ucx", "rdma", "openmp",  "urom",     "flow",
                                                          "switch", "ct",  "eth",  "dpa",     "grpc"};

}  // namespace softdpu::tool
