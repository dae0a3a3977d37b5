// SPDX-License-Identifier: Apache-2.0
#include "link/transport.hpp"

#include <dlfcn.h>

#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace softdpu::link {

std::string link_ucx_transports() {
    for (const char* name : {kUcxTransportsVariable, "UCX_TLS"}) {
        if (const char* value = std::getenv(name)) return value;
    }
    return {};
}

Status find_transport(std::string_view name, const Transport*& transport) {
    for (const Transport* built_in : {&kShmTransport, &kTcpTransport}) {
        transport = built_in;
        if (name == built_in->name) return DOCA_SUCCESS;
    }
    if (name != "ucx") return fail(DOCA_ERROR_NOT_SUPPORTED, "there is no transport {}", quote(name));

    // Unless told otherwise UCX takes over some signals and logs to standard output, and those belong to the program.
    static const int kQuiet = ::setenv("UCX_ERROR_SIGNALS", "", 0) + ::setenv("UCX_DEBUG_SIGNO", "0", 0) +
                              ::setenv("UCX_LOG_FILE", "stderr", 0);
    static_cast<void>(kQuiet);
    const auto path = runtime_folder() / "libsoftdpu_link_ucx.so";
    void* module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE);
    transport = module != nullptr ? static_cast<const Transport*>(::dlsym(module, "softdpu_transport")) : nullptr;
    if (transport != nullptr) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_SUPPORTED, "the ucx transport needs softdpu built with libucx-dev: {}", ::dlerror());
}

}  // namespace softdpu::link
