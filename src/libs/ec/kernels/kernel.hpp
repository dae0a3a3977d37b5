// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <string_view>

#include "libs/ec/kernels/factors.hpp"
#include "libs/ec/kernels/step.hpp"

namespace softdpu::ec {

/// The time that arithmetic on one vector takes, where loading a vector takes 2.
struct ArithmeticCosts {
    size_t product;  ///< Multiplying, and adding the result to a sum.
    size_t operand;  ///< Making a vector ready for any number of products.
};

/// The loops over GF(2^8) of one instruction set. Only `pass` is needed; a plan does without the others.
struct Kernel {
    std::string_view name;
    /// Whether this CPU and operating system can run the loops.
    bool (*supported)();
    FactorFormat format;
    ArithmeticCosts costs;

    /// By the number of rows: out[r] = the sum over c of factor[c][r] * in[c].
    Loop pass[kMaxRows + 1];
    /// The same with fewer products, for two to four rows whose columns form tiles. See pass_loop.hpp.
    Loop tiled_pass[kMaxRows + 1];
    /// By the number of rows: out[r] = addends[r] + factor[r] * (in[0] + in[1]).
    Loop update[kMaxRows + 1];
    /// By the number of levels. See fft_loop.hpp.
    Loop inverse_fft[kMaxFftLevels + 1];
    Loop forward_fft[kMaxFftLevels + 1];
    /// Must follow Stores::kStreaming. Null if the kernel has no such stores.
    void (*finish_streaming)();
};

/// The kernels compiled in, best first. The last is the scalar one, which every CPU supports.
std::span<const Kernel* const> kernels();

}  // namespace softdpu::ec
