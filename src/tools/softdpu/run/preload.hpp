// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/exec/program_kind.h"
#include "tools/guard/doca_linkage.hpp"

namespace softdpu::tool {

/// The result is empty for anything but a readable ELF file.
DocaLinkage linkage_of_program(const std::filesystem::path& program);

/// The entries of LD_PRELOAD that put the program on softdpu. A preloaded library satisfies each dependency on its
/// soname before the loader looks at any RPATH. A plain program gets only the library that lists the others again
/// for its children.
std::vector<std::string> libraries_to_preload(const DocaLinkage& program, bool is_plain);

/// The last entry for a program that uses UROM or DPDK, if this installation has that part. It brings the layer in
/// front of UCX or EAL, and the program's children do not inherit it.
std::vector<std::string> extra_to_preload(softdpu_program_kind kind);

}  // namespace softdpu::tool
