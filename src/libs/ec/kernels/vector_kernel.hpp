// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/ec/kernels/fft_loop.hpp"
#include "libs/ec/kernels/kernel.hpp"
#include "libs/ec/kernels/pass_loop.hpp"
#include "libs/ec/kernels/update_loop.hpp"

namespace softdpu::ec {

// Makes a Kernel from an instruction set, which supplies:
//
//   Vector, load, store, load_partial, store_partial    A register of bytes; ^ adds two.
//   in_register                                         Stops the compiler from loading a value again at each use.
//   kCanStream, and if so stream and fence              Stores that bypass the cache.
//   kFormat, Factor, load_factor                        A coefficient, in memory and in registers.
//   Operand, operand                                    A Vector made ready for several products.
//   add_product; kFoldsProducts, and if so add_products Adds one product to a sum, or two at once.
//   vectors_per_step                                    How much of each row a pass holds in registers.
//   kMaxNarrowColumns, if it pays                       The most columns for which a pass has a loop of its own.
//   kCosts                                              For the planner.
//
// `Isa` must be in an unnamed namespace, and code that its file runs must be a template on it: no std::min, no
// std::array. Otherwise the linker may pick that file's copy of a function for a CPU that lacks its instructions.
template <typename Isa>
consteval Kernel vector_kernel(std::string_view name, bool (*supported)()) {
    Kernel kernel{
        .name = name,
        .supported = supported,
        .format = Isa::kFormat,
        .costs = Isa::kCosts,
        .pass = {nullptr, PassLoop<Isa, 1, 0>::loop, PassLoop<Isa, 2, 0>::loop, PassLoop<Isa, 3, 0>::loop,
                 PassLoop<Isa, 4, 0>::loop, PassLoop<Isa, 5, 0>::loop, PassLoop<Isa, 6, 0>::loop},
        .tiled_pass = {nullptr, nullptr, PassLoop<Isa, 2, 2>::loop, PassLoop<Isa, 3, 2>::loop,
                       PassLoop<Isa, 4, 4>::loop},
        .update = {nullptr, UpdateLoop<Isa, 1>::loop, UpdateLoop<Isa, 2>::loop, UpdateLoop<Isa, 3>::loop,
                   UpdateLoop<Isa, 4>::loop, UpdateLoop<Isa, 5>::loop, UpdateLoop<Isa, 6>::loop},
        .inverse_fft = {nullptr, nullptr, InverseFftLoop<Isa, 2>::loop, InverseFftLoop<Isa, 3>::loop},
        .forward_fft = {nullptr, nullptr, ForwardFftLoop<Isa, 2>::loop, ForwardFftLoop<Isa, 3>::loop},
        .finish_streaming = nullptr,
    };
    if constexpr (Isa::kCanStream) kernel.finish_streaming = Isa::fence;
    return kernel;
}

}  // namespace softdpu::ec
