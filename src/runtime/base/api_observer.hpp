// SPDX-License-Identifier: Apache-2.0
// Where the diagnostics attach to the C boundary. With all of them off, a call pays for one test of a pointer.
#pragma once

#include <new>
#include <span>
#include <typeinfo>

#include "runtime/base/status.hpp"

namespace softdpu {

/// A required pointer of a call.
struct ApiArgument {
    const std::type_info* type = nullptr;  ///< Of the C struct, if this is a handle or an out-pointer for one.
    const void* handle = nullptr;          ///< Null for an out-pointer.
};

/// Sees every C call, and the construction and destruction of every object that has a handle.
class ApiObserver {
public:
    /// If this returns an error, which it must log, the call returns that error without running.
    virtual Status called(const char* call, const char* names, std::span<const ApiArgument> arguments) noexcept = 0;
    virtual void created(const void* handle, const std::type_info& type) noexcept = 0;
    virtual void destroyed(const void* handle, const std::type_info& type) noexcept = 0;
    /// Whether the observer takes over a destroyed object's memory. It then calls `Quarantined::free` later.
    virtual bool quarantines(void* memory, size_t alignment) noexcept = 0;

protected:
    ~ApiObserver() = default;
};

/// Set before the program's first call, and never changed afterwards.
extern ApiObserver* installed_api_observer;

#ifdef SOFTDPU_WITHOUT_PROBES  // The benchmark's baseline.
inline constexpr bool kHasProbes = false;
#else
inline constexpr bool kHasProbes = true;
#endif

/// Null unless some diagnostic is on.
inline ApiObserver* api_observer() { return kHasProbes ? installed_api_observer : nullptr; }

/// A base for objects whose memory the checks free late, so that a stale handle does not point to a new object.
struct Quarantined {
    static void* operator new(size_t size);
    static void* operator new(size_t size, std::align_val_t alignment);
    static void operator delete(void* memory) noexcept;
    static void operator delete(void* memory, std::align_val_t alignment) noexcept;
    /// An alignment of 0 is the default one.
    static void free(void* memory, size_t alignment) noexcept;
};

}  // namespace softdpu
