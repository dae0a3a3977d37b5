// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/process.hpp"

namespace softdpu {

void* find_in_module(std::string_view name, const char* symbol) {
    const auto path = runtime_folder() / fmt::format("libsoftdpu_{}.so", name);
    const UndefinedBytesAllowed allowed;  // The loader reads past the end of "$ORIGIN", a word at a time.
    void* module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE);
    return module != nullptr ? ::dlsym(module, symbol) : nullptr;
}

}  // namespace softdpu
