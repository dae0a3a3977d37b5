// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

// Linear algebra over GF(2^8). The two code formulas fix the parity bytes that users store, and must never change.
namespace softdpu::ec {

/// Output block r is the sum over c of at(r, c) times input block c.
struct Coefficients {
    size_t rows = 0;
    size_t columns = 0;
    std::vector<uint8_t> values;

    Coefficients(size_t row_count, size_t column_count)
        : rows(row_count), columns(column_count), values(rows * columns) {}

    uint8_t& at(size_t row, size_t column) { return values[row * columns + column]; }
    uint8_t at(size_t row, size_t column) const { return values[row * columns + column]; }
    std::span<uint8_t> row(size_t index) { return {&at(index, 0), columns}; }
};

Coefficients cauchy(size_t k, size_t m);
Coefficients vandermonde(size_t k, size_t m);
/// Returns m block indices, ascending, whose loss `vandermonde(k, m)` cannot recover. Empty if it recovers from any.
std::vector<uint32_t> fatal_vandermonde_loss(size_t k, size_t m);
/// Converts from DOCA's order, in which one input's coefficients are adjacent.
Coefficients from_raw(const uint8_t* data, size_t k, size_t m);

/// The matrix that computes the `missing` blocks from the first k others, or nothing if it is singular. `missing`
/// ascends and has at most m entries, each below k + m.
std::optional<Coefficients> recovery(const Coefficients& code, std::span<const uint32_t> missing);

/// The coefficients that make m parities from k data blocks, where k + m is at most 256.
class Code {
public:
    explicit Code(Coefficients coefficients)
        : coefficients_(std::move(coefficients)), is_cauchy_(coefficients_.values == cauchy(k(), m()).values) {}

    size_t k() const { return coefficients_.columns; }
    size_t m() const { return coefficients_.rows; }
    const Coefficients& coefficients() const { return coefficients_; }
    /// A raw matrix may be one too.
    bool is_cauchy() const { return is_cauchy_; }

private:
    Coefficients coefficients_;
    bool is_cauchy_;
};

}  // namespace softdpu::ec
