// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string_view>

namespace softdpu {

/// Loads lib/softdpu/libsoftdpu_NAME.so for good, and finds a symbol in it. Such a module keeps a dependency out of the
/// programs that do not use it. After a null result, `dlerror` has the reason.
void* find_in_module(std::string_view name, const char* symbol);

}  // namespace softdpu
