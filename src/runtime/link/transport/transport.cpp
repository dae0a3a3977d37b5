// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/transport/transport.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/module.hpp"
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
    address = find_in_module(fmt::format("link_{}", name), symbol);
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

Status offer_pages(Bootstrap& bootstrap, size_t size, SharedPages& pages) {
    const Socket& file = bootstrap.passed_fds.emplace_back(
        [] { return ::memfd_create("softdpu-link", MFD_CLOEXEC | MFD_ALLOW_SEALING); });
    if (!file || ::ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
        ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
        return fail_system("making shared memory");
    }
    return accept_pages(bootstrap, size, pages);
}

Status accept_pages(const Bootstrap& bootstrap, size_t size, SharedPages& pages) {
    // A file that can shrink would let the peer cause a SIGBUS.
    struct stat facts{};
    const int file = bootstrap.passed_fds.empty() ? -1 : bootstrap.passed_fds[0].get();
    const int seals = ::fcntl(file, F_GET_SEALS);
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(file, &facts) != 0 ||
        facts.st_size != static_cast<off_t>(size)) {
        return fail(DOCA_ERROR_CONNECTION_ABORTED, "the peer passed no sealed memory of {} bytes", size);
    }
    void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED) return fail_system("mapping shared memory");
    pages = SharedPages(start, {size});
    return DOCA_SUCCESS;
}

}  // namespace softdpu::link
