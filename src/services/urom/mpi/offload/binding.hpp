// SPDX-License-Identifier: Apache-2.0
// How an intercepted function reaches its handler, and the handler the MPI library's own function.
#pragma once

#include <mpi.h>

#include <map>
#include <string_view>
#include <type_traits>

#include "services/urom/mpi/functions.h"
#include "services/urom/mpi/offload/large_counts.hpp"

namespace softdpu::urom::mpi {

#define SOFTDPU_ENUMERATOR(name, arity) k##name,
enum class Function : uint8_t { SOFTDPU_MPI_FUNCTIONS(SOFTDPU_ENUMERATOR) kCount };

/// The MPI library's own functions. The PMPI_ name of one that is intercepted would lead back here.
namespace own {
#define SOFTDPU_DECLARE_OWN(name, arity) inline decltype(&PMPI_##name) name = nullptr;
SOFTDPU_MPI_FUNCTIONS(SOFTDPU_DECLARE_OWN)
#if MPI_VERSION >= 4
#define SOFTDPU_DECLARE_LARGE(name, arity) SOFTDPU_DECLARE_OWN(name##_c, arity)
SOFTDPU_MPI_COUNTED_FUNCTIONS(SOFTDPU_DECLARE_LARGE)
#endif
}  // namespace own

/// A handler's first argument. Calling it calls the MPI library's own function.
template <class Pointer>
struct Call {
    Function function;
    Pointer own;

    int operator()(auto... arguments) const { return own(arguments...); }
};

class Bindings {
public:
    template <class Pointer>
    void add(std::string_view name, Pointer& own, std::type_identity_t<Pointer> replacement) {
        entries_[name] = {reinterpret_cast<void**>(&own), reinterpret_cast<void*>(replacement)};
    }
    /// For a function that the MPI library may lack.
    void add_missing(std::string_view name, void* replacement) { entries_[name] = {nullptr, replacement}; }
    /// As softdpu_mpi_bind_function.
    void* bind(std::string_view name, void* own) const;

private:
    struct Entry {
        void** own;
        void* replacement;
    };
    std::map<std::string_view, Entry> entries_;
};

#define SOFTDPU_REPLACEMENT(name, function, handler) \
    [](auto... arguments) { return handler(Call<decltype(own::name)>{Function::k##function, own::name}, arguments...); }
/// Makes `handler(call, arguments...)` serve MPI_`name`.
#define SOFTDPU_BIND(name, handler) bindings.add(#name, own::name, SOFTDPU_REPLACEMENT(name, name, handler));
/// Likewise, and MPI_`name`_c too.
#if MPI_VERSION >= 4
#define SOFTDPU_BIND_COUNTED(name, handler) \
    SOFTDPU_BIND(name, handler) bindings.add(#name "_c", own::name##_c, SOFTDPU_REPLACEMENT(name##_c, name, handler));
#else
#define SOFTDPU_BIND_COUNTED(name, handler)                                                                           \
    {                                                                                                                 \
        constexpr auto kReplacement = SOFTDPU_REPLACEMENT(name, name, handler);                                       \
        bindings.add(#name, own::name, kReplacement);                                                                 \
        bindings.add_missing(                                                                                         \
            #name "_c", reinterpret_cast<void*>(WithLargeCounts<decltype(kReplacement), decltype(own::name)>::call)); \
    }
#endif

void bind_job(Bindings& bindings);
void bind_communicators(Bindings& bindings);
void bind_collectives(Bindings& bindings);
void bind_requests(Bindings& bindings);
void bind_memory(Bindings& bindings);
void bind_windows(Bindings& bindings);
void bind_transfers(Bindings& bindings);

}  // namespace softdpu::urom::mpi
