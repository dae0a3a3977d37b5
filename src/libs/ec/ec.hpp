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
    Status make_recover_matrix(const Matrix& coding, std::span<const uint32_t> missing, doca_ec_matrix*& matrix) const;
    Status make_update_matrix(const Matrix& coding, std::span<const uint32_t> changed, doca_ec_matrix*& matrix) const;

    /// Returns what `use` does with memory that no other thread is using.
    template <class Use>
    Status with_task_memory(Use&& use) {
        if (tasks().threads() == 0) [[likely]]
            return use(*own_memory_);
        const auto memory = shared_memory_.acquire();
        return memory != nullptr ? use(*memory) : fail(DOCA_ERROR_NO_MEMORY, "there is no scratch memory for the task");
    }

    TaskPool<CreateTask, doca_ec_task_create> creates{*this};
    TaskPool<RecoverTask, doca_ec_task_recover> recovers{*this};
    TaskPool<UpdateTask, doca_ec_task_update> updates{*this};
    TaskPool<GaloisMulTask, doca_ec_task_galois_mul> products{*this};

private:
    Ec(Device& device, const Kernel& kernel) : Context(device), kernel_(kernel) {}

    Status on_start() override;
    Status check_shape(size_t k, size_t m) const;

    const Kernel& kernel_;
    std::unique_ptr<TaskMemory> own_memory_;
    ObjectPool<TaskMemory> shared_memory_;  // For engine threads.
};

}  // namespace softdpu::ec
