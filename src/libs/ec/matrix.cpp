// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/matrix.hpp"

#include <algorithm>

#include "runtime/diag/finding.hpp"

namespace softdpu::ec {

Status Matrix::check_unused() const {
    const int32_t tasks = makers_tasks_ + other_tasks_;
    if (tasks == 0) return DOCA_SUCCESS;
    diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_ec_matrix>(this)},
                 "a matrix was destroyed while tasks in flight use it");
    return fail(DOCA_ERROR_IN_USE, "tasks in flight use the matrix ({}); wait for their callbacks", tasks);
}

Status Matrix::check_other_purpose(Purpose needed) const {
    // The coding matrix of a single XOR parity also recovers a block. NVIDIA's storage application relies on that.
    if (needed == Purpose::kRecover && purpose_ == Purpose::kCoding && code().m() == 1 &&
        std::ranges::all_of(code().coefficients().values, [](uint8_t value) { return value == 1; })) {
        return DOCA_SUCCESS;
    }
    constexpr const char* kMakers[] = {"doca_ec_matrix_create", "doca_ec_matrix_create_recover",
                                       "doca_ec_matrix_create_update"};
    return fail(DOCA_ERROR_INVALID_VALUE,
                "the matrix came from {}; it must come from {} or doca_ec_matrix_create_from_raw",
                kMakers[static_cast<size_t>(purpose_)], kMakers[static_cast<size_t>(needed)]);
}

}  // namespace softdpu::ec
