// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/lifeline.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

namespace softdpu::link {
namespace {

bool lock_until_death(pthread_mutex_t* mutex) {
    pthread_mutexattr_t kind;
    ::pthread_mutexattr_init(&kind);
    ::pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    ::pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    // A mere attempt takes no part in ThreadSanitizer's order of locks.
    const bool locked = ::pthread_mutex_init(mutex, &kind) == 0 && ::pthread_mutex_trylock(mutex) == 0;
    ::pthread_mutexattr_destroy(&kind);
    return locked;
}

}  // namespace

int Lifeline::hold() {
    if (file_) return file_.get();
    constexpr size_t kSize = sizeof(pthread_mutex_t);
    PrivateDescriptor file([] { return ::memfd_create("softdpu-lifeline", MFD_CLOEXEC | MFD_ALLOW_SEALING); });
    if (!file || ::ftruncate(file.get(), kSize) != 0) return -1;
    void* page = ::mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (page == MAP_FAILED) return -1;
    if (::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_FUTURE_WRITE) == 0 &&
        lock_until_death(static_cast<pthread_mutex_t*>(page))) {
        file_ = std::move(file);
    } else {
        ::munmap(page, kSize);
    }
    return file_.get();
}

}  // namespace softdpu::link
