// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/transport/shared_pages.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/log.hpp"

namespace softdpu::link {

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
