// SPDX-License-Identifier: Apache-2.0
#pragma once

// For loops with a constant trip count, which must be unrolled for the arrays they index to live in registers.
#define SOFTDPU_UNROLL _Pragma("GCC unroll 16")
