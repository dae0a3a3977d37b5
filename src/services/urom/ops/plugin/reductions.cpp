// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/reductions.hpp"

#include <softdpu/urom_ops.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/base/error.hpp"

namespace softdpu::urom::ops {
namespace {

constexpr const char* kTypeNames[] = {"INT8",   "UINT8", "INT16",  "UINT16", "INT32",
                                      "UINT32", "INT64", "UINT64", "FLOAT",  "DOUBLE"};
constexpr const char* kOperatorNames[] = {"SUM", "PROD", "MIN", "MAX", "LAND", "LOR", "LXOR", "BAND", "BOR", "BXOR"};

/// IEEE 754-2019's minimum or maximum, which do not depend on the order of the operands.
template <bool kMinimum, class T>
T extremum(T a, T b) {
    const T chosen = (kMinimum ? b < a : b > a) ? b : a;
    if constexpr (std::is_integral_v<T>) {
        return chosen;
    } else {
        using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
        const auto x = std::bit_cast<Bits>(a);
        const auto y = std::bit_cast<Bits>(b);
        const T signed_zero = std::bit_cast<T>(kMinimum ? x | y : x & y);
        return std::isnan(b) ? b : a == b ? signed_zero : chosen;
    }
}

template <uint32_t kOp, class T>
T operate(T a, T b) {
    // Unsigned arithmetic wraps where signed arithmetic would overflow.
    using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    if constexpr (kOp == SOFTDPU_UROM_SUM) return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
    if constexpr (kOp == SOFTDPU_UROM_PROD) return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
    if constexpr (kOp == SOFTDPU_UROM_MIN) return extremum<true>(a, b);
    if constexpr (kOp == SOFTDPU_UROM_MAX) return extremum<false>(a, b);
    if constexpr (kOp == SOFTDPU_UROM_LAND) return a != 0 && b != 0;
    if constexpr (kOp == SOFTDPU_UROM_LOR) return a != 0 || b != 0;
    if constexpr (kOp == SOFTDPU_UROM_LXOR) return (a != 0) != (b != 0);
    if constexpr (kOp == SOFTDPU_UROM_BAND) return a & b;
    if constexpr (kOp == SOFTDPU_UROM_BOR) return a | b;
    if constexpr (kOp == SOFTDPU_UROM_BXOR) return a ^ b;
}

template <uint32_t kOp, class T>
void combine_all(uint8_t* __restrict into, const uint8_t* __restrict other, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(T); ++i) {
        T a;
        T b;
        std::memcpy(&a, into + i * sizeof(T), sizeof(T));
        std::memcpy(&b, other + i * sizeof(T), sizeof(T));
        a = operate<kOp>(a, b);
        std::memcpy(into + i * sizeof(T), &a, sizeof(T));
    }
}

template <class T, uint32_t kOp = 0>
Reduction reduction_of(uint32_t op) {
    if (op == kOp) return {sizeof(T), combine_all<kOp, T>};
    if constexpr (kOp < (std::is_integral_v<T> ? SOFTDPU_UROM_BXOR : SOFTDPU_UROM_MAX)) {
        return reduction_of<T, kOp + 1>(op);
    }
    if (op >= SOFTDPU_UROM_REPLACE && op <= SOFTDPU_UROM_REPLACE_EQUAL) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "operator {} is for accumulates only", op);
    }
    if (op > SOFTDPU_UROM_BXOR) throw Error(DOCA_ERROR_INVALID_VALUE, "operator {} is no softdpu_urom_op", op);
    throw Error(DOCA_ERROR_INVALID_VALUE, "operator {} is for integers only", kOperatorNames[op]);
}

void replace_all(uint8_t* into, const uint8_t* other, size_t bytes) { std::memcpy(into, other, bytes); }
void keep_all(uint8_t* /*into*/, const uint8_t* /*other*/, size_t /*bytes*/) {}
void replace_if_equal(uint8_t* into, const uint8_t* other, size_t bytes) {
    if (std::memcmp(into, other + bytes, bytes) == 0) std::memcpy(into, other, bytes);
}

}  // namespace

Reduction reduction_for(uint32_t type, uint32_t op) {
    constexpr Reduction (*kByType[])(uint32_t) = {
        reduction_of<int8_t>,  reduction_of<uint8_t>,  reduction_of<int16_t>, reduction_of<uint16_t>,
        reduction_of<int32_t>, reduction_of<uint32_t>, reduction_of<int64_t>, reduction_of<uint64_t>,
        reduction_of<float>,   reduction_of<double>};
    if (type >= std::size(kByType)) throw Error(DOCA_ERROR_INVALID_VALUE, "type {} is no softdpu_urom_type", type);
    return kByType[type](op);
}

Reduction accumulation_for(uint32_t type, uint32_t op) {
    if (op < SOFTDPU_UROM_REPLACE || op > SOFTDPU_UROM_REPLACE_EQUAL) return reduction_for(type, op);
    return {reduction_for(type, SOFTDPU_UROM_SUM).element, op == SOFTDPU_UROM_REPLACE ? replace_all
                                                           : op == SOFTDPU_UROM_NO_OP ? keep_all
                                                                                      : replace_if_equal};
}

std::string describe_reduction(uint32_t type, uint32_t op) {
    return fmt::format("{} with {}", kTypeNames[type], kOperatorNames[op]);
}

}  // namespace softdpu::urom::ops
