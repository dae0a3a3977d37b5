// SPDX-License-Identifier: Apache-2.0
// Peers that are opened at run time, beside the copies of the same libraries that the product uses.
#pragma once

#include <dlfcn.h>
#include <openssl/evp.h>
#include <unistd.h>

#ifdef SOFTDPU_HAS_IPSEC_MB
#include <intel-ipsec-mb.h>
#endif

#include "measure.hpp"

/// A function of that library, with the type that our header gives it.
#define SOFTDPU_FUNCTION_OF(library, name) reinterpret_cast<decltype(&::name)>(::dlsym(library, #name))

namespace softdpu::bench {

inline void* open_library(const char* path) {
    void* library = ::dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
    if (library == nullptr) throw std::runtime_error(::dlerror());
    return library;
}

/// The system's OpenSSL, and the recent one that ./dev installs.
inline std::vector<void*> openssl_libraries() {
    if (::access(SOFTDPU_PEER_OPENSSL, R_OK) != 0) return {RTLD_DEFAULT};
    return {RTLD_DEFAULT, open_library(SOFTDPU_PEER_OPENSSL)};
}

inline std::string openssl_name(void* library) {
    return fmt::format("OpenSSL {}.{}", SOFTDPU_FUNCTION_OF(library, OPENSSL_version_major)(),
                       SOFTDPU_FUNCTION_OF(library, OPENSSL_version_minor)());
}

#ifdef SOFTDPU_HAS_IPSEC_MB
inline IMB_MGR* make_ipsec_mb_manager() {
    IMB_MGR* manager = alloc_mb_mgr(0);
    init_mb_mgr_auto(manager, nullptr);
    return manager;
}
#endif

}  // namespace softdpu::bench
