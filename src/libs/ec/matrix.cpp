// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/matrix.hpp"

#include <algorithm>

namespace softdpu::ec {

Matrix::Matrix(const Kernel& kernel, Purpose purpose, Coefficients coefficients)
    : kernel_(kernel),
      purpose_(purpose),
      coefficients_(std::move(coefficients)),
      table_(kernel.table_size(coefficients_.rows, coefficients_.columns) / sizeof(TableLine) + 1) {
    kernel.prepare(coefficients_.values.data(), coefficients_.rows, coefficients_.columns, table_.data());
}

Status Matrix::check_other_purpose(Purpose needed) const {
    // The coding matrix of a single XOR parity also recovers a block. NVIDIA's storage application relies on that.
    if (needed == Purpose::kRecover && purpose_ == Purpose::kCoding && coefficients_.rows == 1 &&
        std::ranges::all_of(coefficients_.values, [](uint8_t value) { return value == 1; })) {
        return DOCA_SUCCESS;
    }
    constexpr const char* kMakers[] = {"doca_ec_matrix_create", "doca_ec_matrix_create_recover",
                                       "doca_ec_matrix_create_update"};
    return fail(DOCA_ERROR_INVALID_VALUE,
                "the matrix came from {}; it must come from {} or doca_ec_matrix_create_from_raw",
                kMakers[static_cast<size_t>(purpose_)], kMakers[static_cast<size_t>(needed)]);
}

}  // namespace softdpu::ec
