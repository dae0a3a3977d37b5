// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/stack.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <pthread.h>
#include <unwind.h>

#include <array>
#include <cstdlib>
#include <set>
#include <utility>

#include "runtime/base/log.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/diag/options.hpp"

#if __has_include(<softdpu_backtrace.h>)
#include <softdpu_backtrace.h>
#endif

namespace softdpu::diag {
namespace {

constexpr size_t kMaxFrames = 32;
/// Call sites beyond this many have no stack, so that a deep recursion cannot use up the memory.
constexpr size_t kMaxStacks = 1 << 16;

/// An unwound stack, with the slot that held each return address. If the thread is at the same depth and each slot has
/// the same value, the stack is the same, and need not be unwound again.
struct CachedStack {
    const void* depth = nullptr;
    const Stack* stack = nullptr;
    size_t count = 0;
    std::array<const uintptr_t*, kMaxFrames> slots{};
    std::array<uintptr_t, kMaxFrames> addresses{};
    const uintptr_t* floor = nullptr;
};

constexpr size_t kSets = 16;
constexpr size_t kWays = 8;
struct StackCache {
    std::array<std::array<CachedStack, kWays>, kSets> sets;
    size_t next_victim = 0;
};

/// Uses a pthread key, whose destructor runs after those of thread_local objects, which may still call DOCA.
StackCache& thread_stack_cache() {
    static const pthread_key_t key = [] {
        pthread_key_t made{};
        ::pthread_key_create(&made, [](void* cache) { delete static_cast<StackCache*>(cache); });
        return made;
    }();
    if (::pthread_getspecific(key) == nullptr) ::pthread_setspecific(key, new StackCache);
    return *static_cast<StackCache*>(::pthread_getspecific(key));
}

[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] bool still_matches(const CachedStack& cached) {
    for (size_t i = 0; i < cached.count; ++i) {
        if (*cached.slots[i] != cached.addresses[i]) return false;
    }
    return true;
}

[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] _Unwind_Reason_Code add_frame(_Unwind_Context* frame, void* to) {
    constexpr ptrdiff_t kLargestFrameWords = 8192;
    auto& cached = *static_cast<CachedStack*>(to);
    int interrupted = 0;
    const uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
    const auto* top = reinterpret_cast<const uintptr_t*>(_Unwind_GetCFA(frame));
    if (address == 0) return _URC_END_OF_STACK;
    // Skip the first frame, which is the capturing function's own.
    if (const uintptr_t* floor = std::exchange(cached.floor, top)) {
        // The return address is in the callee's frame, between `floor` and `top`.
        const uintptr_t* slot = top - 1;
        const bool plain = interrupted == 0 && floor < top;
        while (plain && slot > floor && top - slot < kLargestFrameWords && *slot != address) --slot;
        if (!plain || *slot != address) cached.depth = nullptr;
        cached.slots[cached.count] = slot;
        cached.addresses[cached.count++] = address + (interrupted != 0 ? 1 : 0);
    }
    return cached.count < kMaxFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

const Stack* intern(Stack stack) {
    const auto held = lock();
    static auto& stacks = *new std::set<Stack>;
    if (stacks.size() >= kMaxStacks && !stacks.contains(stack)) return nullptr;
    return &*stacks.insert(std::move(stack)).first;
}

std::string function_name(const char* symbol) {
    if (symbol == nullptr) return {};
    return std::string_view(symbol).starts_with("_Z") ? demangled(symbol) : symbol;
}

/// Adds the frame, or one for each function that was inlined at its address.
void add_with_lines(uintptr_t address, StackFrame frame, std::vector<StackFrame>& frames) {
    const size_t before = frames.size();
#if __has_include(<softdpu_backtrace.h>)
    const auto ignore = [](void*, const char*, int) {};
    static backtrace_state* const state = ::backtrace_create_state(nullptr, 0, ignore, nullptr);
    struct Lookup {
        StackFrame& frame;
        std::vector<StackFrame>& frames;
    } lookup{frame, frames};
    const auto on_symbol = [](void* data, uintptr_t, const char* name, uintptr_t, uintptr_t) {
        if (name != nullptr) static_cast<Lookup*>(data)->frame.function = function_name(name);
    };
    const auto on_line = [](void* data, uintptr_t, const char* file, int line, const char* function) {
        if (file == nullptr) return 0;
        auto& found = *static_cast<Lookup*>(data);
        StackFrame& added = found.frames.emplace_back(found.frame);
        if (function != nullptr) added.function = function_name(function);
        added.file = file;
        added.line = line;
        return 0;
    };
    if (state != nullptr) {
        ::backtrace_syminfo(state, address, on_symbol, ignore, &lookup);
        ::backtrace_pcinfo(state, address, on_line, ignore, &lookup);
    }
#else
    static_cast<void>(address);
#endif
    if (frames.size() == before) frames.push_back(std::move(frame));
}

}  // namespace

[[gnu::noinline]] CallSite call_site() {
    const void* depth = __builtin_frame_address(0);
    StackCache& cache = thread_stack_cache();
    auto& set = cache.sets[splitmix64(reinterpret_cast<uintptr_t>(depth)) % kSets];
    for (const CachedStack& cached : set) {
        if (cached.depth == depth && still_matches(cached)) return {current_call, cached.stack};
    }
    CachedStack fresh{.depth = depth};
    _Unwind_Backtrace(add_frame, &fresh);
    fresh.stack = intern({fresh.addresses.begin(), fresh.addresses.begin() + static_cast<ptrdiff_t>(fresh.count)});
    set[cache.next_victim++ % kWays] = fresh;
    return {current_call, fresh.stack};
}

bool is_own_call() {
    const Stack* stack = call_site().stack;
    if (stack == nullptr) return false;
    for (const uintptr_t after : *stack) {
        Dl_info found{};
        if (::dladdr(reinterpret_cast<void*>(after - 1), &found) == 0 || found.dli_fname == nullptr) return false;
        std::string_view module = found.dli_fname;
        module.remove_prefix(module.rfind('/') + 1);
        if (module.starts_with("libdoca_") || module.starts_with("libsoftdpu_runtime")) continue;
        return module.starts_with("softdpu") || module.starts_with("libsoftdpu_") || module.starts_with("libomptarget");
    }
    return false;
}

std::string demangled(const char* name) {
    const Owned<char, ::free> plain(abi::__cxa_demangle(name, nullptr, nullptr, nullptr));
    return plain != nullptr ? plain.get() : name;
}

std::vector<StackFrame> symbolize(const Stack* stack) {
    std::vector<StackFrame> frames;
    if (stack == nullptr) return frames;
    const auto held = lock();
    for (const uintptr_t after : *stack) {
        const uintptr_t address = after - 1;
        Dl_info found{};
        ::dladdr(reinterpret_cast<void*>(address), &found);
        StackFrame frame{.function = function_name(found.dli_sname),
                         .file = {},
                         .module = found.dli_fname != nullptr ? found.dli_fname : "",
                         .offset = address - reinterpret_cast<uintptr_t>(found.dli_fbase)};
        frame.module.erase(0, frame.module.rfind('/') + 1);
        if (!frame.module.starts_with("libdoca_") && !frame.module.starts_with("libsoftdpu_") &&
            !frame.module.starts_with("libomptarget")) {
            add_with_lines(address, std::move(frame), frames);
        } else if (!frames.empty() && frame.function.starts_with("doca_")) {
            frames.push_back(std::move(frame));
        }
        if (!frames.empty() && frames.back().function == "main") break;
    }
    return frames;
}

}  // namespace softdpu::diag
