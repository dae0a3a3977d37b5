// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>

#include "libs/ec/task.hpp"
#include "runtime/base/object_pool.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::ec {
class Ec;
}
struct doca_ec : softdpu::Handle<doca_ec, softdpu::ec::Ec> {};

namespace softdpu::ec {

/// The capability to test when any task type will do: one that the device has, if it has any.
Cap any_task(const Device& device);

/// The erasure coding context.
class Ec final : public Context, public doca_ec {
public:
    static Status create(Device& device, doca_ec*& ec);

    const Kernel& kernel() const { return kernel_; }

    Status make_matrix(uint32_t type, size_t k, size_t m, doca_ec_matrix*& matrix) const;
    Status make_raw_matrix(const uint8_t* data, size_t k, size_t m, doca_ec_matrix*& matrix) const;
    Status make_recover_matrix(const Matrix& code, std::span<const uint32_t> missing, doca_ec_matrix*& matrix) const;
    Status make_update_matrix(const Matrix& code, std::span<const uint32_t> changed, doca_ec_matrix*& matrix) const;

    ObjectPool<EcStagingBuffer> stages;
    TaskPool<CreateTask, doca_ec_task_create> creates{*this};
    TaskPool<RecoverTask, doca_ec_task_recover> recovers{*this};
    TaskPool<UpdateTask, doca_ec_task_update> updates{*this};
    TaskPool<GaloisMulTask, doca_ec_task_galois_mul> products{*this};

private:
    Ec(Device& device, const Kernel& kernel) : Context(device), kernel_(kernel) {}

    Status check_shape(size_t k, size_t m) const;

    const Kernel& kernel_;
};

}  // namespace softdpu::ec
