// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>

#include "tools/guard/doca_linkage.hpp"

namespace softdpu::tool {

/// The file may be damaged in any way, and needs section headers only for its exports. Throws an Error that says what
/// is wrong without naming the file.
DocaLinkage read_doca_linkage(const std::filesystem::path& path);

}  // namespace softdpu::tool
