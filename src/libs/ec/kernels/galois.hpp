// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>

// Arithmetic in GF(2^8) modulo x^8 + x^4 + x^3 + x^2 + 1. Addition is XOR.
namespace softdpu::ec {

inline constexpr unsigned kFieldPolynomial = 0x11D;
inline constexpr size_t kFieldSize = 256;
inline constexpr unsigned kGroupOrder = 255;

namespace detail {

// Powers of the generator 2, stored twice over so that a sum of two logarithms needs no reduction.
struct LogTables {
    uint8_t exp[2 * kGroupOrder];
    uint8_t log[kGroupOrder + 1];
};

inline constexpr LogTables kLogTables = [] {
    LogTables tables{};
    unsigned power = 1;
    for (unsigned i = 0; i < kGroupOrder; ++i) {
        tables.exp[i] = tables.exp[i + kGroupOrder] = static_cast<uint8_t>(power);
        tables.log[power] = static_cast<uint8_t>(i);
        power <<= 1;
        if (power > UINT8_MAX) {
            power ^= kFieldPolynomial;
        }
    }
    return tables;
}();

}  // namespace detail

// The logarithm to the base 2. Zero has none; gf_log(0) is 0, so a sum of logarithms leaves out a factor that is zero.
constexpr unsigned gf_log(uint8_t a) { return detail::kLogTables.log[a]; }

// 2 to a power that is below 2 * kGroupOrder.
constexpr uint8_t gf_exp(unsigned power) { return detail::kLogTables.exp[power]; }

constexpr uint8_t gf_mul(uint8_t a, uint8_t b) {
    const auto& tables = detail::kLogTables;
    return a == 0 || b == 0 ? 0 : tables.exp[tables.log[a] + tables.log[b]];
}

// Zero has no inverse; gf_inv(0) is 0.
constexpr uint8_t gf_inv(uint8_t a) {
    const auto& tables = detail::kLogTables;
    return a == 0 ? 0 : tables.exp[kGroupOrder - tables.log[a]];
}

// x^0 is 1 for every x, zero included.
constexpr uint8_t gf_pow(uint8_t base, unsigned exponent) {
    if (base == 0) {
        return exponent == 0 ? 1 : 0;
    }
    const auto& tables = detail::kLogTables;
    return tables.exp[tables.log[base] * (exponent % kGroupOrder) % kGroupOrder];
}

}  // namespace softdpu::ec
