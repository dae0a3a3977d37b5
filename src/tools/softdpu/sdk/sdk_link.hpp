// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>

namespace softdpu::tool {

inline constexpr const char* kSdkFolder = "/opt/mellanox/doca";

/// Makes `folder` look like NVIDIA's SDK, with links into this installation; or removes such a folder. It never
/// touches a folder that it did not make. Returns the exit status.
int link_as_sdk(const std::filesystem::path& folder, bool remove);

}  // namespace softdpu::tool
