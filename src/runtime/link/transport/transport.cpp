// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/transport/transport.hpp"

#include <dlfcn.h>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/instrumentation.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::link {

std::string link_ucx_transports() {
    for (const char* name : {kUcxTransportsVariable, "UCX_TLS"}) {
        if (const char* value = std::getenv(name)) return value;
    }
    return {};
}

Status load_module(std::string_view name, const char* symbol, std::string_view feature, std::string_view package,
                   void*& address) {
    const auto path = runtime_folder() / fmt::format("libsoftdpu_link_{}.so", name);
    const UndefinedBytesAllowed allowed;  // The loader reads past the end of "$ORIGIN", a word at a time.
    void* module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE);
    address = module != nullptr ? ::dlsym(module, symbol) : nullptr;
    if (address != nullptr) return DOCA_SUCCESS;
    const std::string reason = ::dlerror();
    SOFTDPU_TRY(require_descriptors(1, fmt::format("loading the module for {}", feature)));
    return fail(DOCA_ERROR_NOT_SUPPORTED, "{} needs softdpu built with {}: {}", feature, package, reason);
}

Status find_transport(std::string_view name, const Transport*& transport) {
    for (const Transport* built_in : {&kShmTransport, &kTcpTransport}) {
        transport = built_in;
        if (name == built_in->name) return DOCA_SUCCESS;
    }
    if (name != "ucx") return fail(DOCA_ERROR_NOT_SUPPORTED, "there is no transport {}", quote(name));

    static constinit ProcessMutex mutex;
    const MutexLock lock(mutex);
    static void* loaded = nullptr;
    if (loaded == nullptr) {
        // By default UCX takes over some signals and logs to standard output, which belong to the program.
        ::setenv("UCX_ERROR_SIGNALS", "", 0);
        ::setenv("UCX_DEBUG_SIGNO", "0", 0);
        ::setenv("UCX_LOG_FILE", "stderr", 0);
        // UCX's hooks on memory calls clash with those of these tools.
        if (under_sanitizer() || under_valgrind()) ::setenv("UCX_MEM_EVENTS", "n", 0);
        SOFTDPU_TRY(load_module(name, "softdpu_transport", "the ucx transport", "libucx-dev", loaded));
    }
    transport = static_cast<const Transport*>(loaded);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::link
