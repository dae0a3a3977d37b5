// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/diag/mpi_watch.hpp"

#include <link.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <tuple>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/log.hpp"
#include "runtime/diag/options.hpp"
#include "services/openmp/common/mpi_imports.hpp"
#include "services/openmp/host/diag/device_pointers.hpp"
#include "services/openmp/host/diag/mpi_buffers.hpp"

namespace softdpu::openmp {
namespace {

/// One definition of an MPI function. A profiling library's and MPI's own are two.
struct WatchedFunction {
    std::string name;
    void* target;
    MpiSignature signature;
    bool starts_mpi;
};

constexpr size_t kMaxWatched = 512;
/// An entry is set before any call can reach it, and never changes.
constinit std::array<std::atomic<const WatchedFunction*>, kMaxWatched> watched{};

/// Marks the call that the program made, which a binding or a profiling library passes on with the same buffers.
class OutermostCall {
public:
    OutermostCall() { ++depth_; }
    OutermostCall(const OutermostCall&) = delete;
    OutermostCall& operator=(const OutermostCall&) = delete;
    ~OutermostCall() { --depth_; }
    static bool is_this_one() { return depth_ == 1; }

private:
    static inline thread_local int depth_ = 0;
};

void check_buffers(const WatchedFunction& function, const MpiArguments& arguments) {
    const std::string_view letters = function.signature.letters;
    for (size_t i = 0; i < letters.size(); ++i) {
        const std::string_view role = buffer_role(letters[i]);
        if (role.empty()) continue;
        const std::optional<std::string> pointer = describe_device_pointer(arguments[i]);
        if (pointer && uses_buffer(function.signature, arguments, i, function.target))
            return report_mpi_buffer(function.name.c_str(), role, *pointer);
    }
}

template <size_t>
using Word = uint64_t;

/// On x86-64 and aarch64 each argument takes one register or one word of the stack, and the caller removes them. So one
/// type of function can stand in for all of MPI's.
template <class Positions>
struct Wrappers;

template <size_t... kPosition>
struct Wrappers<std::index_sequence<kPosition...>> {
    using Function = int (*)(Word<kPosition>...);

    [[gnu::noinline]] static int forward(const WatchedFunction& function, const MpiArguments& arguments) {
        const OutermostCall call;
        if (OutermostCall::is_this_one()) check_buffers(function, arguments);
        const int result = reinterpret_cast<Function>(function.target)(arguments[kPosition]...);
        if (function.starts_mpi) watch_mpi_calls();
        return result;
    }

    template <size_t kIndex>
    [[gnu::no_sanitize_address]] static int wrapper(Word<kPosition>... words) {
        return forward(*watched[kIndex], {words...});
    }
};

constexpr auto kWrappers = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    using All = Wrappers<std::make_index_sequence<std::tuple_size_v<MpiArguments>>>;
    return std::array{&All::template wrapper<kIndex>...};
}(std::make_index_sequence<kMaxWatched>());

void* wrapper_at(size_t index) { return reinterpret_cast<void*>(kWrappers[index]); }

void* wrapper_for(const MpiImport& import) {
    const bool starts_mpi = import.function() == "Init" || import.function() == "Init_thread";
    const std::optional<MpiSignature> signature = starts_mpi ? MpiSignature{} : signature_of(import.function());
    void* const target = signature ? import.target() : nullptr;
    if (!signature || target == nullptr) return nullptr;
    const std::string name = "MPI_" + std::string(import.function());
    for (size_t i = 0; i < kMaxWatched; ++i) {
        if (watched[i] == nullptr) watched[i] = new WatchedFunction{name, target, *signature, starts_mpi};
        const WatchedFunction& function = *watched[i];
        if (target == wrapper_at(i) || (target == function.target && name == function.name)) return wrapper_at(i);
    }
    throw Error(DOCA_ERROR_FULL, "the program imports more than {} functions with buffers", kMaxWatched);
}

uint64_t binaries_ever_loaded() {
    uint64_t count = 0;
    ::dl_iterate_phdr(
        [](dl_phdr_info* first, size_t, void* to) { return *static_cast<uint64_t*>(to) = first->dlpi_adds, 1; },
        &count);
    return count;
}

}  // namespace

void watch_mpi_calls() noexcept {
    watch_for_faults();
    if (!diag::checking(diag::Rule::kDevicePointerToMpi)) return;
    static constinit std::atomic<uint64_t> seen{0};
    // No thread waits for another here, since it may hold the loader's lock, which that one needs.
    static constinit std::atomic<bool> busy{false};
    const uint64_t loaded = binaries_ever_loaded();
    if (loaded == seen || busy.exchange(true)) return;
    try {
        redirect_mpi_imports(wrapper_for);
    } catch (const std::exception& error) {
        warn("the buffers of some MPI calls are not checked: {}", error.what());
    }
    seen = loaded;
    busy = false;
}

}  // namespace softdpu::openmp
