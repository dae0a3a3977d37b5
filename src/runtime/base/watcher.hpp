// SPDX-License-Identifier: Apache-2.0
// Where the diagnostics attach to the C boundary. With all of them off, a call pays for one test of a pointer.
#pragma once

#include <new>
#include <span>
#include <typeinfo>

#include "runtime/base/status.hpp"

namespace softdpu {

/// A required pointer of a call.
struct Argument {
    const std::type_info* type = nullptr;  ///< Of the C struct, if this is a handle or the place for a new one.
    const void* handle = nullptr;          ///< Null for such a place.
};

class Watcher {
public:
    /// An error, which it logs, takes the place of the call.
    virtual Status called(const char* call, const char* names, std::span<const Argument> arguments) noexcept = 0;
    virtual void made(const void* handle, const std::type_info& type) noexcept = 0;
    virtual void destroyed(const void* handle, const std::type_info& type) noexcept = 0;
    /// Whether it takes over the memory of a destroyed object, and so will call `free` on it.
    virtual bool keeps(void* memory, size_t alignment) noexcept = 0;

protected:
    ~Watcher() = default;
};

/// Set before the program's first call, and never changed afterwards.
extern Watcher* installed_watcher;

#ifdef SOFTDPU_WITHOUT_PROBES  // The benchmark's baseline.
inline constexpr bool kHasProbes = false;
#else
inline constexpr bool kHasProbes = true;
#endif

/// Null unless some diagnostic is on.
inline Watcher* watcher() { return kHasProbes ? installed_watcher : nullptr; }

/// A base for objects whose addresses the checks keep from being used again soon, so that a stale handle stays stale.
struct Quarantined {
    static void* operator new(size_t size);
    static void* operator new(size_t size, std::align_val_t alignment);
    static void operator delete(void* memory) noexcept;
    static void operator delete(void* memory, std::align_val_t alignment) noexcept;
    /// An alignment of 0 is the default one.
    static void free(void* memory, size_t alignment) noexcept;
};

}  // namespace softdpu
