// SPDX-License-Identifier: Apache-2.0
#include "ec/matrix.hpp"

namespace softdpu::ec {

Matrix::Matrix(const Kernel& kernel, Purpose purpose, Coefficients coefficients)
    : kernel_(kernel),
      purpose_(purpose),
      coefficients_(std::move(coefficients)),
      table_(kernel.table_size(coefficients_.rows, coefficients_.columns) / sizeof(Line) + 1) {
    kernel.prepare(coefficients_.values.data(), coefficients_.rows, coefficients_.columns, table_.data());
}

Status Matrix::fail_purpose(Purpose needed) const {
    constexpr const char* kMakers[] = {"doca_ec_matrix_create", "doca_ec_matrix_create_recover",
                                       "doca_ec_matrix_create_update"};
    return fail(DOCA_ERROR_INVALID_VALUE,
                "the matrix came from {}; it must come from {} or doca_ec_matrix_create_from_raw",
                kMakers[static_cast<size_t>(purpose_)], kMakers[static_cast<size_t>(needed)]);
}

}  // namespace softdpu::ec
