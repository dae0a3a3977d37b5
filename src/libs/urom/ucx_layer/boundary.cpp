// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/boundary.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <string_view>

#include "runtime/base/log.hpp"

namespace softdpu::ucx_layer {
namespace {

/// Opens the libucp that is already loaded, or else the system's. Python wheels rename theirs to libucp-HASH.so.
void* open_libucp() {
    const char* path = "libucp.so.0";
    const auto look = [](dl_phdr_info* object, size_t /*size*/, void* found) {
        std::string_view name = object->dlpi_name;
        name.remove_prefix(name.rfind('/') + 1);
        if (!name.starts_with("libucp.so") && !name.starts_with("libucp-")) return 0;
        *static_cast<const char**>(found) = object->dlpi_name;
        return 1;
    };
    ::dl_iterate_phdr(look, static_cast<void*>(&path));
    return ::dlopen(path, RTLD_LAZY);
}

}  // namespace

void* find_real(const char* name) noexcept {
    // RTLD_NEXT cannot see a library loaded with RTLD_LOCAL. It is never closed, because callers cache its symbols.
    static void* const library = open_libucp();
    if (void* next = ::dlsym(RTLD_NEXT, name)) return next;
    return library != nullptr ? ::dlsym(library, name) : nullptr;
}

void* require_real(const char* name) noexcept {
    if (void* found = find_real(name)) return found;
    log_error(DOCA_ERROR_NOT_FOUND, "the program called {}, but no libucp.so.0 with that function can be loaded", name);
    std::abort();
}

ucs_status_t ucs_status_of(Status status) noexcept {
    switch (status) {
        case DOCA_SUCCESS:
            return UCS_OK;
        case DOCA_ERROR_INVALID_VALUE:
            return UCS_ERR_INVALID_PARAM;
        case DOCA_ERROR_NOT_PERMITTED:
            return UCS_ERR_REJECTED;
        case DOCA_ERROR_NOT_FOUND:
            return UCS_ERR_UNREACHABLE;
        case DOCA_ERROR_UNSUPPORTED_VERSION:
            return UCS_ERR_UNSUPPORTED;
        case DOCA_ERROR_TIME_OUT:
            return UCS_ERR_TIMED_OUT;
        case DOCA_ERROR_NO_MEMORY:
            return UCS_ERR_NO_MEMORY;
        default:
            return UCS_ERR_IO_ERROR;
    }
}

}  // namespace softdpu::ucx_layer
