// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/plan/coefficients.hpp"

#include <algorithm>

#include "libs/ec/kernels/galois.hpp"

namespace softdpu::ec {
namespace {

template <class Entry>
Coefficients generate(size_t rows, size_t columns, Entry&& entry) {
    Coefficients result(rows, columns);
    for (size_t r = 0; r < rows; ++r) {
        for (size_t c = 0; c < columns; ++c) result.at(r, c) = entry(r, c);
    }
    return result;
}

void add_multiple(std::span<uint8_t> sum, uint8_t factor, std::span<const uint8_t> term) {
    for (size_t i = 0; i < sum.size(); ++i) sum[i] ^= gf_mul(factor, term[i]);
}

/// Gauss-Jordan elimination: makes the leading square of `system` the identity, unless it is singular.
bool eliminate(Coefficients& system) {
    for (size_t pivot = 0; pivot < system.rows; ++pivot) {
        size_t chosen = pivot;
        while (chosen < system.rows && system.at(chosen, pivot) == 0) ++chosen;
        if (chosen == system.rows) return false;
        if (chosen != pivot) std::ranges::swap_ranges(system.row(pivot), system.row(chosen));
        const uint8_t scale = gf_inv(system.at(pivot, pivot));
        for (uint8_t& value : system.row(pivot)) value = gf_mul(value, scale);
        for (size_t r = 0; r < system.rows; ++r) {
            if (r != pivot) add_multiple(system.row(r), system.at(r, pivot), system.row(pivot));
        }
    }
    return true;
}

}  // namespace

Coefficients cauchy(size_t k, size_t m) {
    return generate(m, k, [k](size_t j, size_t i) { return gf_inv(static_cast<uint8_t>(i ^ (k + j))); });
}

Coefficients vandermonde(size_t k, size_t m) {
    return generate(m, k,
                    [](size_t j, size_t i) { return gf_pow(static_cast<uint8_t>(i + 1), static_cast<unsigned>(j)); });
}

// The rows of powers 0, 1 and 3 are singular on three columns whose elements sum to 0, as the first three, 1, 2 and 3,
// do. With fewer columns or rows every square is regular: 2 has order 255, and squaring is one to one.
std::vector<uint32_t> fatal_vandermonde_loss(size_t k, size_t m) {
    if (k < 3 || m < 4) return {};
    std::vector<uint32_t> lost{0, 1, 2};
    for (size_t parity = 2; parity < m; ++parity) {
        if (parity != 3) lost.push_back(static_cast<uint32_t>(k + parity));
    }
    return lost;
}

Coefficients from_raw(const uint8_t* data, size_t k, size_t m) {
    return generate(m, k, [&](size_t j, size_t i) { return data[i * m + j]; });
}

std::optional<Coefficients> recovery(const Coefficients& code, std::span<const uint32_t> missing) {
    const size_t k = code.columns;
    std::vector<size_t> survivors;
    for (size_t block = 0; survivors.size() < k; ++block) {
        if (!std::ranges::binary_search(missing, block)) survivors.push_back(block);
    }
    const auto lost = static_cast<size_t>(std::ranges::lower_bound(missing, k) - missing.begin());
    const size_t kept = k - lost;

    // Each parity among the survivors gives one equation: its terms in the lost data equal its terms in the kept data
    // plus itself. So only a square of side `lost` is inverted, not one of side k.
    Coefficients system = generate(lost, lost + k, [&](size_t equation, size_t c) -> uint8_t {
        const size_t parity = survivors[kept + equation] - k;
        if (c < lost) return code.at(parity, missing[c]);
        const size_t input = c - lost;
        return input < kept ? code.at(parity, survivors[input]) : input == kept + equation;
    });
    if (!eliminate(system)) return std::nullopt;

    Coefficients result(missing.size(), k);
    for (size_t r = 0; r < lost; ++r) std::ranges::copy(system.row(r).subspan(lost), result.row(r).begin());
    for (size_t r = lost; r < missing.size(); ++r) {
        const size_t parity = missing[r] - k;
        for (size_t input = 0; input < kept; ++input) result.at(r, input) = code.at(parity, survivors[input]);
        for (size_t i = 0; i < lost; ++i) add_multiple(result.row(r), code.at(parity, missing[i]), result.row(i));
    }
    return result;
}

}  // namespace softdpu::ec
