// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cxxabi.h>
#include <doca_types.h>

#include <cstring>
#include <type_traits>

#include "runtime/base/api_observer.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/status.hpp"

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
        if (api_observer() != nullptr) [[unlikely]]
            api_observer()->created(this, typeid(H));
    }
    Handle(const Handle& /*other*/) : Handle() {}
    Handle& operator=(const Handle&) = default;
    ~Handle() {
        if (api_observer() != nullptr) [[unlikely]]
            api_observer()->destroyed(this, typeid(H));
    }
};

/// The address by which the program knows an object: that of its base `H`.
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

/// The number that a C caller passed as an enum. C allows values that would be undefined behaviour in the C++ enum.
template <class Enum>
uint32_t number_of(const Enum& value) {
    static_assert(sizeof(Enum) == sizeof(uint32_t));
    uint32_t number = 0;
    std::memcpy(&number, &value, sizeof(number));
    return number;
}

/// Deletes the object if `allowed` is a success, and returns `allowed`. For destroy functions.
template <class T>
Status delete_if(Status allowed, T& object) {
    if (allowed == DOCA_SUCCESS) delete &object;
    return allowed;
}

/// The name of a C function, and the result of checking its required pointers. NON_NULL makes it.
struct ApiCall {
    const char* name;
    const char* names;  ///< Separated by commas.
    /// 0 if the call may proceed, the observer's error status, or -1 - i if pointer i is null.
    int check_result;

    template <class... Pointers>
    [[gnu::always_inline]] static ApiCall of(const char* call, const char* names, Pointers... pointers) {
        [[maybe_unused]] int index = 0;
        if (((--index, pointers == nullptr) || ...)) [[unlikely]]
            return {call, names, index};
        if (api_observer() != nullptr) [[unlikely]]
            return {call, names, notify_observer(call, names, pointers...)};
        return {call, names, 0};
    }

private:
    template <class H, class T>
    static ApiArgument argument(const Handle<H, T>* handle) {
        return {&typeid(H), handle};
    }
    template <class H, class = typename H::Object>
    static ApiArgument argument(H** /*out_pointer*/) {
        return {&typeid(H), nullptr};
    }
    static ApiArgument argument(...) { return {}; }  // The worst match for any pointer.

    template <class... Pointers>
    [[gnu::cold, gnu::noinline]] static Status notify_observer(const char* call, const char* names,
                                                               Pointers... pointers) {
        const std::initializer_list<ApiArgument> arguments{argument(pointers)...};
        return api_observer()->called(call, names, arguments);
    }
};

#define NON_NULL(...) (::softdpu::ApiCall::of(__func__, #__VA_ARGS__ __VA_OPT__(, ) __VA_ARGS__))

/// The name at `index` in the comma-separated `names`.
std::string_view argument_name(const char* names, int index) noexcept;

/// Logs a failed check of a call's pointers, and returns its status.
Status fail_argument_check(const char* names, int check_result) noexcept;

/// Logs the exception that is being handled, and returns its status.
Status fail_exception() noexcept;

/// Runs `body`, which returns a Status or nothing, unless a required pointer is null. No exception gets out; only the
/// unwinding of a cancelled thread passes.
template <class Body>
Status api(ApiCall call, Body&& body) {
    const CallScope scope(call.name);
    Status status = DOCA_SUCCESS;
    try {
        if (call.check_result != 0) [[unlikely]] {
            status = fail_argument_check(call.names, call.check_result);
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
void api_void(ApiCall call, Body&& body) {
    std::ignore = api(call, body);
}

/// `api` for a function that returns a value and no code. A failure gives zero or null.
template <class Body>
auto api_value(ApiCall call, Body&& body) {
    decltype(body()) value{};
    api_void(call, [&] { value = body(); });
    return value;
}

}  // namespace softdpu
