// SPDX-License-Identifier: Apache-2.0
// `softdpu cc` and `softdpu c++`: stock clang, with the flags that send OpenMP target regions to the DPU side.
#pragma once

#include <string>
#include <vector>

namespace softdpu::tool {

enum class Language { kC, kCxx };

/// Replaces this process by clang. Returns an exit status if it cannot.
int run_compiler(Language language, const std::vector<std::string>& arguments);

}  // namespace softdpu::tool
