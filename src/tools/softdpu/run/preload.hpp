// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "tools/guard/doca_linkage.hpp"

namespace softdpu::tool {

/// `program` is a path or a name on PATH. The result is empty for anything but a readable ELF file.
DocaLinkage linkage_of_program(const std::string& program);

/// The entries of LD_PRELOAD that put the program on softdpu. A preloaded library satisfies each dependency on its
/// soname before the loader looks at any RPATH.
std::vector<std::string> libraries_to_preload(const DocaLinkage& program);

}  // namespace softdpu::tool
