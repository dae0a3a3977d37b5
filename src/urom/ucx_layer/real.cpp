// SPDX-License-Identifier: Apache-2.0
#include "urom/ucx_layer/real.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "base/log.hpp"

namespace softdpu::ucx_layer {

void* find_real(const char* name) noexcept {
    // This finds the copy that is loaded already, also one that RTLD_NEXT cannot see because it came with RTLD_LOCAL.
    // The reference is kept, since the answers are.
    static void* const library = ::dlopen("libucp.so.0", RTLD_LAZY);
    if (void* next = ::dlsym(RTLD_NEXT, name)) return next;
    return library != nullptr ? ::dlsym(library, name) : nullptr;
}

void* require_real(const char* name) noexcept {
    if (void* found = find_real(name)) return found;
    fail(DOCA_ERROR_NOT_FOUND, "the program called {}, but no libucp.so.0 with that function can be loaded", name);
    std::abort();
}

}  // namespace softdpu::ucx_layer
