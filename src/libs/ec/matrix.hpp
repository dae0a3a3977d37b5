// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_erasure_coding.h>

#include <atomic>
#include <vector>

#include "libs/ec/coefficients.hpp"
#include "libs/ec/kernels/kernel.hpp"
#include "runtime/base/api.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::ec {
class Matrix;
}
struct doca_ec_matrix : softdpu::Handle<doca_ec_matrix, softdpu::ec::Matrix> {};

namespace softdpu::ec {

/// Coefficients, and the table that one kernel prepared from them. Immutable.
class Matrix : public doca_ec_matrix, public Quarantined {
public:
    /// Which call made the matrix, and so which tasks accept it.
    enum class Purpose : uint8_t { kCoding, kRecover, kUpdate, kRaw };

    Matrix(const Kernel& kernel, Purpose purpose, Coefficients coefficients);

    Purpose purpose() const { return purpose_; }
    const Coefficients& coefficients() const { return coefficients_; }
    const Kernel& kernel() const { return kernel_; }
    const void* table() const { return table_.data(); }

    /// INVALID_VALUE unless the matrix was made for `needed`, is raw, or gives the right result all the same.
    Status check_purpose(Purpose needed) const {
        return purpose_ == needed || purpose_ == Purpose::kRaw ? DOCA_SUCCESS : check_other_purpose(needed);
    }

    // These count the tasks in flight that use the matrix.
    void add_task() const { tasks_.fetch_add(1, std::memory_order_relaxed); }
    void remove_task() const { tasks_.fetch_sub(1, std::memory_order_release); }
    Status check_unused() const {
        if (tasks_ == 0) return DOCA_SUCCESS;
        diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_ec_matrix>(this)},
                     "a matrix was destroyed while tasks in flight use it");
        return fail(DOCA_ERROR_IN_USE, "tasks in flight use the matrix ({}); wait for their callbacks", tasks_.load());
    }

private:
    struct alignas(64) TableLine {
        uint8_t bytes[64];
    };

    Status check_other_purpose(Purpose needed) const;

    const Kernel& kernel_;
    Purpose purpose_;
    Coefficients coefficients_;
    std::vector<TableLine> table_;
    mutable std::atomic<uint32_t> tasks_{0};
};

}  // namespace softdpu::ec
