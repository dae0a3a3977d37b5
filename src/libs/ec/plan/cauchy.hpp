// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/ec/plan/plan_builder.hpp"

// Products with a part of the Cauchy matrix 1 / (j ^ i). Rows and columns are given by their points, which must ascend
// and all differ.
namespace softdpu::ec {

/// How to compute such a product.
struct CauchyMethod {
    size_t fft_levels;  ///< 0 for no FFT.
    size_t cost;        ///< As `cost_of_passes`.
};

CauchyMethod cheapest_cauchy_method(const Kernel& kernel, std::span<const Row> rows, std::span<const Column> columns);

/// As `add_passes`.
void add_cauchy_product(PlanBuilder& builder, size_t fft_levels, std::span<const Row> rows,
                        std::span<const Column> columns);

}  // namespace softdpu::ec
