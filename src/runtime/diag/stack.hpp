// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace softdpu::diag {

/// Return addresses, innermost first. Stacks are interned and never freed, so pointers to them compare as they do.
using Stack = std::vector<uintptr_t>;

/// A DOCA function that the program called, and the stack of that call.
struct CallSite {
    const char* call = nullptr;
    const Stack* stack = nullptr;
};

/// The current call. Costs a few loads if the thread recently had the same stack, and some microseconds otherwise.
CallSite call_site();

/// Whether the present call comes from one of softdpu's own programs or runtimes. Costs tens of microseconds.
bool is_own_call();

struct StackFrame {
    std::string function;  ///< These three are empty or 0 without symbols or debug information.
    std::string file;
    int line = 0;
    std::string module;
    uintptr_t offset = 0;
};

/// Demangles a C++ symbol, or a name from `typeid`.
std::string demangled(const char* name);

/// Symbolizes a stack. Leaves out softdpu's own frames, except for an entry point that leads to a callback.
std::vector<StackFrame> symbolize(const Stack* stack);

}  // namespace softdpu::diag
