// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_erasure_coding.h>

#include <atomic>
#include <optional>

#include "libs/ec/plan/coefficients.hpp"
#include "libs/ec/plan/plan.hpp"
#include "runtime/base/api.hpp"
#include "runtime/core/task/context.hpp"

namespace softdpu::ec {
class Matrix;
}
struct doca_ec_matrix : softdpu::Handle<doca_ec_matrix, softdpu::ec::Matrix> {};

namespace softdpu::ec {

/// The plans by which tasks apply one matrix. Immutable.
class Matrix : public doca_ec_matrix, public Quarantined {
public:
    /// Which call made the matrix, and so which tasks accept it.
    enum class Purpose : uint8_t { kCoding, kRecover, kUpdate, kRaw };

    Matrix(const Context& maker, Purpose purpose, Plan product, std::optional<Plan> update = {},
           std::optional<Code> code = {})
        : maker_(&maker),
          purpose_(purpose),
          product_(std::move(product)),
          update_(std::move(update)),
          code_(std::move(code)) {}

    Purpose purpose() const { return purpose_; }
    const Plan& product() const { return product_; }
    /// Only if `check_purpose` accepts kUpdate.
    const Plan& update() const { return *update_; }
    /// Only if `check_purpose` accepts kCoding.
    const Code& code() const { return *code_; }

    /// INVALID_VALUE unless the matrix was made for `needed`, is raw, or gives the right result all the same.
    Status check_purpose(Purpose needed) const {
        return purpose_ == needed || purpose_ == Purpose::kRaw ? DOCA_SUCCESS : check_other_purpose(needed);
    }

    /// Counts the tasks in flight that use the matrix. Only one thread at a time uses a context, so the tasks of the
    /// one that made the matrix, which are nearly all, need no locked instruction.
    void count_task(const Context& context, int32_t change) const {
        if (&context == maker_) [[likely]] {
            makers_tasks_.store(makers_tasks_.load(std::memory_order_relaxed) + change, std::memory_order_release);
        } else {
            other_tasks_ += change;
        }
    }
    Status check_unused() const;

private:
    Status check_other_purpose(Purpose needed) const;

    const Context* maker_;  // Only compared: the matrix may outlive it.
    Purpose purpose_;
    Plan product_;
    std::optional<Plan> update_;
    std::optional<Code> code_;
    mutable std::atomic<int32_t> makers_tasks_{0};
    mutable std::atomic<int32_t> other_tasks_{0};
};

}  // namespace softdpu::ec
