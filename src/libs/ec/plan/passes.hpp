// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/ec/plan/plan_builder.hpp"

// Cuts a matrix product into passes, each with as many rows and columns as one loop takes.
namespace softdpu::ec {

/// The coefficients of a product, by the indices of its rows and columns.
class Entries {
public:
    static Entries row_major(const uint8_t* values, size_t columns) { return {values, columns}; }
    /// Entry (j, i) is `values[j ^ i]`. Such a matrix has tiles.
    static Entries dyadic(const std::array<uint8_t, kFieldSize>& values) { return {values.data(), 0}; }

    bool is_dyadic() const { return stride_ == 0; }
    uint8_t at(const Row& row, const Column& column) const {
        return values_[is_dyadic() ? row.index ^ column.index : row.index * stride_ + column.index];
    }

private:
    Entries(const uint8_t* values, size_t stride) : values_(values), stride_(stride) {}

    const uint8_t* values_;
    size_t stride_;
};

/// Loading and storing a vector, in the units of ArithmeticCosts.
inline constexpr size_t kLoadCost = 2;
inline constexpr size_t kStoreCost = 3;

/// Estimates the time that `add_passes` would take for each vector of a strip, in the units of ArithmeticCosts.
size_t cost_of_passes(const Kernel& kernel, bool dyadic, std::span<const Row> rows, std::span<const Column> columns);

/// Appends the steps that make each row its addend plus the sum of its entries times the columns. A row's slot may be
/// its addend. For `lanes`, see PlannedStep; above 1 there may be at most kMaxColumns columns.
void add_passes(PlanBuilder& builder, Entries entries, std::span<const Row> rows, std::span<const Column> columns,
                size_t lanes = 1);

}  // namespace softdpu::ec
