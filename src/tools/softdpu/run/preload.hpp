// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

namespace softdpu::tool {

/// The entries of LD_PRELOAD that put `program`, a path or a name on PATH, on softdpu. A preloaded library satisfies
/// each dependency on its soname before the loader looks at any RPATH.
std::vector<std::string> libraries_to_preload(const std::string& program);

/// Whether `program` itself was built for OpenMP offloading.
bool needs_libomptarget(const std::string& program);

}  // namespace softdpu::tool
