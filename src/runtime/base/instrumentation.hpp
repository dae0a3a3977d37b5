// SPDX-License-Identifier: Apache-2.0
// Tells valgrind and ThreadSanitizer, when a user's program runs under one, what they cannot see for themselves.
#pragma once

#include <cstddef>

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(address, size) (static_cast<void>(address), size)
#define VALGRIND_DISABLE_ERROR_REPORTING
#define VALGRIND_ENABLE_ERROR_REPORTING
#endif

// NOLINTBEGIN(bugprone-reserved-identifier): the names are the sanitizers'.
extern "C" {
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
[[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
[[gnu::weak]] void __sanitizer_print_stack_trace();
}
// NOLINTEND(bugprone-reserved-identifier)

namespace softdpu {

inline bool under_valgrind() { return RUNNING_ON_VALGRIND != 0; }
inline bool under_sanitizer() { return __sanitizer_print_stack_trace != nullptr; }

/// Tells valgrind that these bytes are defined, because another process may write them at any time.
inline void mark_remotely_written(void* address, size_t size) {
    static_cast<void>(VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(address, size));
}

/// In this scope, valgrind lets the thread pass uninitialised bytes to the kernel. A card would move them too.
struct UndefinedBytesAllowed {
    UndefinedBytesAllowed() { VALGRIND_DISABLE_ERROR_REPORTING; }
    UndefinedBytesAllowed(const UndefinedBytesAllowed&) = delete;
    UndefinedBytesAllowed& operator=(const UndefinedBytesAllowed&) = delete;
    ~UndefinedBytesAllowed() { VALGRIND_ENABLE_ERROR_REPORTING; }
};

/// In this scope, ThreadSanitizer ignores the thread's reads and writes, which it makes for another process. They are
/// synchronised with the program through that process, which ThreadSanitizer cannot see.
struct RemoteAccess {
    RemoteAccess() {
        if (AnnotateIgnoreWritesBegin != nullptr) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    }
    RemoteAccess(const RemoteAccess&) = delete;
    RemoteAccess& operator=(const RemoteAccess&) = delete;
    ~RemoteAccess() {
        if (AnnotateIgnoreWritesEnd != nullptr) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    }
};

// These annotate a release and an acquire by atomics, which ThreadSanitizer sees only in code that was built with it.
inline void mark_released(void* object) {
    if (__tsan_release != nullptr) __tsan_release(object);
}
inline void mark_acquired(void* object) {
    if (__tsan_acquire != nullptr) __tsan_acquire(object);
}

}  // namespace softdpu
