// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace softdpu::diag {

/// Return addresses, innermost first. Equal stacks are one object, which lasts for ever.
using Stack = std::vector<uintptr_t>;

/// A moment in the program: the call that it had made, and from where.
struct Place {
    const char* call = nullptr;
    const Stack* stack = nullptr;
};

/// Costs a few loads if this thread was at the same place a short while ago, and some microseconds otherwise.
Place here();

/// Whether the present call comes from one of softdpu's own programs or runtimes. Costs tens of microseconds.
bool is_own_call();

struct Frame {
    std::string function;  ///< These three are empty or 0 without symbols or debug information.
    std::string file;
    int line = 0;
    std::string module;
    uintptr_t offset = 0;
};

/// Of a C++ symbol, or of a name from `typeid`.
std::string demangled(const char* name);

/// Leaves out softdpu's own frames, except for an entry point that leads to a callback.
std::vector<Frame> frames_of(const Stack* stack);

}  // namespace softdpu::diag
