// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>

#include "libs/ec/matrix.hpp"
#include "libs/ec/plan/schedule.hpp"
#include "runtime/core/task/task.hpp"

namespace softdpu::ec {

inline constexpr size_t kBlockUnit = 64;

/// All the memory that a thread needs to execute a task, whatever its size.
struct TaskMemory {
    TaskMemory() {}  // NOLINT(modernize-use-equals-default): that would zero the bytes, and so touch every page.

    Workspace workspace;
    /// Holds a strip of each block that lies in imported memory.
    alignas(kCacheLine) uint8_t staging[128 << 10];
};
static_assert(sizeof(TaskMemory) < 256 << 10);

constexpr TaskKind task_kind(const char* name, Cap supported) {
    return {.name = name,
            .supported = supported,
            .max_list_length = Cap::kEcMaxListLen,
            .takes_imports = true,
            .may_exceed_queue_depth = true};
}

/// All four task types multiply a matrix by the blocks of the source. They differ in which matrices they take.
class EcTask : public Task {
public:
    const Matrix* matrix = nullptr;

protected:
    /// Without a purpose, the task takes any matrix.
    explicit EcTask(std::optional<Matrix::Purpose> purpose) : purpose_(purpose) {}

private:
    friend class softdpu::Task;  // So that the engine can inline these.

    Status on_submit() final;
    void on_completion() final {
        if (matrix != nullptr) matrix->count_task(context(), -1);
    }
    Status validate() final;
    uint32_t parts(uint32_t threads) const final;
    Status execute(uint32_t part, uint32_t parts) final;

    bool is_update() const { return purpose_ == Matrix::Purpose::kUpdate; }
    size_t inputs() const { return plan_->inputs(); }
    size_t outputs() const { return plan_->outputs(); }
    uint64_t list_fingerprint() const;
    bool is_plain_resubmission();
    Status check_operands();
    Status check_source_list(size_t room) const;
    Status check_destination_list() const;
    Status check_overlap(size_t source_length) const;
    ptrdiff_t distance_to_next_source() const;
    Status execute_part(size_t begin, size_t end, TaskMemory& memory) const;
    void execute_lists(size_t begin, size_t end, Workspace& workspace) const;
    Status execute_staged(size_t begin, size_t end, TaskMemory& memory) const;

    std::optional<Matrix::Purpose> purpose_;

    // Set by `validate`.
    const Plan* plan_ = nullptr;
    size_t block_size_ = kBlockUnit;  // Always one that the device accepts.
    uint8_t* flat_source_ = nullptr;  // The source's data, if both operands are single, local buffers.
    bool source_imported_ = false;
    bool destination_imported_ = false;
    std::optional<uint64_t> submitted_lists_;  // Their fingerprint, if they were validated at submit.
};

class CreateTask;
class RecoverTask;
class UpdateTask;
class GaloisMulTask;

}  // namespace softdpu::ec

struct doca_ec_task_create : softdpu::Handle<doca_ec_task_create, softdpu::ec::CreateTask> {};
struct doca_ec_task_recover : softdpu::Handle<doca_ec_task_recover, softdpu::ec::RecoverTask> {};
struct doca_ec_task_update : softdpu::Handle<doca_ec_task_update, softdpu::ec::UpdateTask> {};
struct doca_ec_task_galois_mul : softdpu::Handle<doca_ec_task_galois_mul, softdpu::ec::GaloisMulTask> {};

namespace softdpu::ec {

class CreateTask final : public EcTask, public doca_ec_task_create {
public:
    static constexpr TaskKind kKind = task_kind("ec.create", Cap::kEcCreate);
    CreateTask() : EcTask(Matrix::Purpose::kCoding) {}
};

class RecoverTask final : public EcTask, public doca_ec_task_recover {
public:
    static constexpr TaskKind kKind = task_kind("ec.recover", Cap::kEcRecover);
    RecoverTask() : EcTask(Matrix::Purpose::kRecover) {}
};

class UpdateTask final : public EcTask, public doca_ec_task_update {
public:
    static constexpr TaskKind kKind = task_kind("ec.update", Cap::kEcUpdate);
    UpdateTask() : EcTask(Matrix::Purpose::kUpdate) {}
};

class GaloisMulTask final : public EcTask, public doca_ec_task_galois_mul {
public:
    static constexpr TaskKind kKind = task_kind("ec.galois_mul", Cap::kEcGaloisMul);
    GaloisMulTask() : EcTask(std::nullopt) {}
};

}  // namespace softdpu::ec
