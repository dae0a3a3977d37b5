// SPDX-License-Identifier: Apache-2.0
// Stops a region at its first call to MPI, in which the device process is no rank.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <utility>

#include "runtime/base/text.hpp"
#include "services/openmp/common/mpi_imports.hpp"
#include "services/openmp/device/device.hpp"

namespace softdpu::openmp {
namespace {

/// More than MPI has functions. A stub knows its function by its index.
constexpr size_t kStubCount = 1024;
std::array<const std::string*, kStubCount> stub_functions{};

[[noreturn, gnu::noinline]] void refuse(size_t stub) {
    std::fflush(stdout);
    fmt::print(stderr, "softdpu openmp device: a target region called {}\n", quote("MPI_" + *stub_functions[stub]));
    std::_Exit(kCalledMpiStatus);
}

template <size_t kIndex>
void refusing_stub() {
    refuse(kIndex);
}

constexpr auto kStubs = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{&refusing_stub<kIndex>...};
}(std::make_index_sequence<kStubCount>());

void* stub_for(std::string_view function) {
    for (size_t i = 0; i < kStubCount; ++i) {
        if (stub_functions[i] == nullptr) stub_functions[i] = new std::string(function);
        if (*stub_functions[i] == function) return reinterpret_cast<void*>(kStubs[i]);
    }
    return nullptr;
}

/// MPI allows these in a process that has not called MPI_Init.
bool needs_no_rank(std::string_view function) {
    constexpr std::string_view kAllowed[] = {"Initialized", "Finalized", "Get_version", "Get_library_version"};
    return std::ranges::find(kAllowed, function) != std::end(kAllowed);
}

// MPI lets each process have a clock of its own, so the device can serve these two.
using Clock = std::chrono::steady_clock;
double wall_time() { return std::chrono::duration<double>(Clock::now().time_since_epoch()).count(); }
double wall_tick() { return std::chrono::duration<double>(Clock::duration(1)).count(); }

}  // namespace

void refuse_mpi_calls() {
    redirect_mpi_imports([](const MpiImport& import) -> void* {
        if (import.function() == "Wtime") return reinterpret_cast<void*>(wall_time);
        if (import.function() == "Wtick") return reinterpret_cast<void*>(wall_tick);
        // A weak import that nothing defines must stay null.
        return needs_no_rank(import.function()) || *import.slot == nullptr ? nullptr : stub_for(import.function());
    });
}

}  // namespace softdpu::openmp
