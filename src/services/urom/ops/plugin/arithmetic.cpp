// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/arithmetic.hpp"

#include <softdpu/urom_ops.h>

#include <cstring>

#include "services/urom/ops/plugin/failure.hpp"

namespace softdpu::urom::ops {
namespace {

template <uint32_t kOp, class T>
T operate(T a, T b) {
    // Unsigned arithmetic wraps where signed arithmetic would overflow.
    using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    if constexpr (kOp == SOFTDPU_UROM_SUM) return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
    if constexpr (kOp == SOFTDPU_UROM_PROD) return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
    if constexpr (kOp == SOFTDPU_UROM_MIN) return b < a ? b : a;
    if constexpr (kOp == SOFTDPU_UROM_MAX) return b > a ? b : a;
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
Arithmetic arithmetic_of(uint32_t op) {
    if (op == kOp) return {sizeof(T), combine_all<kOp, T>};
    if constexpr (kOp < (std::is_integral_v<T> ? SOFTDPU_UROM_BXOR : SOFTDPU_UROM_MAX)) {
        return arithmetic_of<T, kOp + 1>(op);
    }
    if (op > SOFTDPU_UROM_BXOR) throw Failure(DOCA_ERROR_INVALID_VALUE, "operator {} is no softdpu_urom_op", op);
    throw Failure(DOCA_ERROR_INVALID_VALUE, "operator {} is for integers only", kOperatorNames[op]);
}

}  // namespace

Arithmetic arithmetic_for(uint32_t type, uint32_t op) {
    constexpr Arithmetic (*kByType[])(uint32_t) = {
        arithmetic_of<int8_t>,  arithmetic_of<uint8_t>,  arithmetic_of<int16_t>, arithmetic_of<uint16_t>,
        arithmetic_of<int32_t>, arithmetic_of<uint32_t>, arithmetic_of<int64_t>, arithmetic_of<uint64_t>,
        arithmetic_of<float>,   arithmetic_of<double>};
    if (type >= std::size(kByType)) throw Failure(DOCA_ERROR_INVALID_VALUE, "type {} is no softdpu_urom_type", type);
    return kByType[type](op);
}

}  // namespace softdpu::urom::ops
