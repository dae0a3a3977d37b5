// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cxxabi.h>
#include <doca_types.h>

#include <cstring>
#include <type_traits>

#include "base/log.hpp"
#include "base/status.hpp"

// The C boundary. An entry point checks its pointers, casts its handles and delegates:
//
//     doca_error_t doca_mmap_start(doca_mmap* mmap) {
//         return api(NON_NULL(mmap), [&] { return self(mmap).start(); });
//     }
namespace softdpu {

/// The only base of each opaque C struct. The class `T` in turn derives from that struct, so an object converts to its
/// handle implicitly, and back with `self`.
template <class T>
struct Handle {
    using Object = T;
};

template <class H>
auto& self(H* handle) {
    using Object = std::conditional_t<std::is_const_v<H>, const typename H::Object, typename H::Object>;
    return static_cast<Object&>(*handle);
}

/// `self` for a handle that may be null.
template <class H>
auto* self_or_null(H* handle) {
    return handle != nullptr ? &self(handle) : nullptr;
}

/// The number that a C caller passed as an enum. It may be one that C++ does not allow the enum to hold.
template <class Enum>
uint32_t number_of(const Enum& value) {
    static_assert(sizeof(Enum) == sizeof(uint32_t));
    uint32_t number = 0;
    std::memcpy(&number, &value, sizeof(number));
    return number;
}

/// The body of a destroy function.
template <class T>
Status delete_if(Status allowed, T& object) {
    if (allowed == DOCA_SUCCESS) delete &object;
    return allowed;
}

/// A call's name and required pointers. Made by NON_NULL.
struct Entry {
    const char* call;
    const char* names;  ///< Separated by commas.
    int first_null;     ///< Index into `names`, or -1.

    template <class... Pointers>
    static int find_null(Pointers... pointers) {
        [[maybe_unused]] int index = -1;
        return ((++index, pointers == nullptr) || ...) ? index : -1;
    }
};

#define NON_NULL(...) (::softdpu::Entry{__func__, #__VA_ARGS__, ::softdpu::Entry::find_null(__VA_ARGS__)})

Status fail_null(const char* names, int index) noexcept;

/// Logs the exception that is being handled, and gives its code.
Status fail_exception() noexcept;

/// Runs `body`, which returns a Status or nothing, unless a required pointer is null. No exception gets out; only the
/// unwinding of a cancelled thread passes.
template <class Body>
Status api(Entry entry, Body&& body) {
    const CallScope scope(entry.call);
    if (entry.first_null >= 0) [[unlikely]]
        return fail_null(entry.names, entry.first_null);
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return DOCA_SUCCESS;
        } else {
            return body();
        }
    } catch (const abi::__forced_unwind&) {
        throw;
    } catch (...) {
        return fail_exception();
    }
}

/// `api` for a function that returns a value and no code. A failure gives zero or null.
template <class Body>
auto api_value(Entry entry, Body&& body) {
    decltype(body()) value{};
    api(entry, [&] { value = body(); });
    return value;
}

}  // namespace softdpu
