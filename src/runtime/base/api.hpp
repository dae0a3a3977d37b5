// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cxxabi.h>
#include <doca_types.h>

#include <cstring>
#include <type_traits>

#include "runtime/base/log.hpp"
#include "runtime/base/status.hpp"
#include "runtime/base/watcher.hpp"

// The C boundary. An entry point checks its pointers, casts its handles and delegates:
//
//     doca_error_t doca_mmap_start(doca_mmap* mmap) {
//         return api(NON_NULL(mmap), [&] { return self(mmap).start(); });
//     }
namespace softdpu {

/// The only base of each opaque C struct `H`. The class `T` in turn derives from that struct, so an object converts to
/// its handle implicitly, and back with `self`.
template <class H, class T>
struct Handle {
    using Object = T;

    Handle() {
        if (watcher() != nullptr) [[unlikely]]
            watcher()->made(this, typeid(H));
    }
    Handle(const Handle& /*other*/) : Handle() {}
    Handle& operator=(const Handle&) = default;
    ~Handle() {
        if (watcher() != nullptr) [[unlikely]]
            watcher()->destroyed(this, typeid(H));
    }
};

/// The address that the program has for an object, as its handle of type `H`.
template <class H>
const void* handle_of(const H* object) {
    return object;
}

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
    /// 0 if the call may go on; the watcher's error; or -1 - i, if the pointer i is null.
    int objection;

    template <class... Pointers>
    [[gnu::always_inline]] static Entry of(const char* call, const char* names, Pointers... pointers) {
        [[maybe_unused]] int index = 0;
        if (((--index, pointers == nullptr) || ...)) [[unlikely]]
            return {call, names, index};
        if (watcher() != nullptr) [[unlikely]]
            return {call, names, watch(call, names, pointers...)};
        return {call, names, 0};
    }

private:
    template <class H, class T>
    static Argument argument(const Handle<H, T>* handle) {
        return {&typeid(H), handle};
    }
    template <class H, class = typename H::Object>
    static Argument argument(H** /*place*/) {
        return {&typeid(H), nullptr};
    }
    static Argument argument(...) { return {}; }  // The worst match for any pointer.

    template <class... Pointers>
    [[gnu::cold, gnu::noinline]] static Status watch(const char* call, const char* names, Pointers... pointers) {
        const std::initializer_list<Argument> arguments{argument(pointers)...};
        return watcher()->called(call, names, arguments);
    }
};

#define NON_NULL(...) (::softdpu::Entry::of(__func__, #__VA_ARGS__ __VA_OPT__(, ) __VA_ARGS__))

std::string_view argument_name(const char* names, int index) noexcept;

/// Gives the code for an entry's objection.
Status fail_entry(const char* names, int objection) noexcept;

/// Logs the exception that is being handled, and gives its code.
Status fail_exception() noexcept;

/// Runs `body`, which returns a Status or nothing, unless a required pointer is null. No exception gets out; only the
/// unwinding of a cancelled thread passes.
template <class Body>
Status api(Entry entry, Body&& body) {
    const CallScope scope(entry.call);
    Status status = DOCA_SUCCESS;
    try {
        if (entry.objection != 0) [[unlikely]] {
            status = fail_entry(entry.names, entry.objection);
        } else if constexpr (std::is_void_v<decltype(body())>) {
            body();
        } else {
            status = body();
        }
    } catch (const abi::__forced_unwind&) {
        throw;
    } catch (...) {
        status = fail_exception();
    }
    if (status != DOCA_SUCCESS) [[unlikely]]
        note_failed_call(status, scope.outer());
    return status;
}

/// `api` for a function that returns nothing. A failure is only logged.
template <class Body>
void api_void(Entry entry, Body&& body) {
    std::ignore = api(entry, body);
}

/// `api` for a function that returns a value and no code. A failure gives zero or null.
template <class Body>
auto api_value(Entry entry, Body&& body) {
    decltype(body()) value{};
    api_void(entry, [&] { value = body(); });
    return value;
}

}  // namespace softdpu
