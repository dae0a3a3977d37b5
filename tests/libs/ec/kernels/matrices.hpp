// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "libs/ec/kernels/galois.hpp"

namespace softdpu::ec {

struct TestMatrix {
    size_t rows;
    size_t columns;
    std::vector<uint8_t> coefficients;
};

TestMatrix make_matrix(size_t rows, size_t columns, auto coefficient) {
    TestMatrix matrix{rows, columns, {}};
    for (size_t r = 0; r < rows; ++r) {
        for (size_t c = 0; c < columns; ++c) {
            matrix.coefficients.push_back(static_cast<uint8_t>(coefficient(r, c)));
        }
    }
    return matrix;
}

inline TestMatrix cauchy_matrix(size_t rows, size_t columns) {
    const auto entry = [&](size_t r, size_t c) { return gf_inv(static_cast<uint8_t>(c ^ (columns + r))); };
    return make_matrix(rows, columns, entry);
}

using Table = std::unique_ptr<void, decltype(&std::free)>;

// Of exactly `size` bytes, so that AddressSanitizer sees an overrun.
inline Table allocate_table(size_t size) {
    void* memory = nullptr;
    if (posix_memalign(&memory, 64, size) != 0) {
        throw std::bad_alloc();
    }
    return {memory, std::free};
}

}  // namespace softdpu::ec
