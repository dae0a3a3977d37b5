// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/ec/kernels/kernel.hpp"

// Declarations that the kernels' source files share with the list in registry.cpp.
namespace softdpu::ec {

extern const Kernel kAvx512GfniKernel;
extern const Kernel kAvx2GfniKernel;
extern const Kernel kAvx512Kernel;
extern const Kernel kAvx2Kernel;
extern const Kernel kNeonKernel;
extern const Kernel kScalarKernel;

// These run on every CPU, so they cannot live in a file compiled for the instructions they ask about.
bool always_supported();
bool has_avx2();
bool has_avx2_gfni();
bool has_avx512();
bool has_avx512_gfni();

}  // namespace softdpu::ec
