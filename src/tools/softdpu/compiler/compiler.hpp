// SPDX-License-Identifier: Apache-2.0
// `softdpu cc` and `softdpu c++`: stock clang, with the flags that send OpenMP target regions to the DPU side.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace softdpu::tool {

enum class Language { kC, kCxx };

/// A tool or a library is not there. The text gives the remedy.
struct MissingTool : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Holds our libomptarget, the device programs and libomp.
std::filesystem::path openmp_folder();

/// Throws MissingTool unless `softdpu cc` can build for this machine.
void require_compiler();

/// Becomes clang. Returns an exit status if it cannot.
int run_compiler(Language language, const std::vector<std::string>& arguments);

}  // namespace softdpu::tool
