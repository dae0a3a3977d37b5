// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>

namespace softdpu::tool {

struct ClangToolchain {
    std::filesystem::path program;
    std::filesystem::path libomp_root;  ///< Has include/ and lib/ of the libomp for this clang.
};

/// Finds the clang that SOFTDPU_CLANG picks. Throws an Error that gives the remedy: DOCA_ERROR_NOT_FOUND if a tool or
/// libomp is missing, DOCA_ERROR_INVALID_VALUE for a version that we do not support.
ClangToolchain find_clang(const std::filesystem::path& openmp_folder);

}  // namespace softdpu::tool
