// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <vector>

#include "runtime/core/task/task_path.hpp"
#include "runtime/diag/fault_points.hpp"

namespace softdpu {

/// A context's tasks of one kind, and their callbacks. Tasks are made at start and kept until the next start, so a
/// program that reads one just after freeing it, as NVIDIA's samples do, comes to no harm.
class TaskPoolBase {
public:
    using Member = Task;
    static constexpr uint32_t kMaxTasks = 1 << 20;

    /// Registers with `context`, of which the pool must be a data member.
    TaskPoolBase(Context& context, const TaskKind& kind);
    TaskPoolBase(const TaskPoolBase&) = delete;
    TaskPoolBase& operator=(const TaskPoolBase&) = delete;

    bool waits() const { return kind_.waits; }
    uint32_t count() const { return count_; }
    bool configured() const { return count_ > 0; }
    /// The tasks that count towards device.queue_depth.
    uint32_t queue_slots() const { return takes_queue_slots() ? count_ : 0; }
    uint32_t allocated() const { return made_ - static_cast<uint32_t>(free_.size()); }

    /// Allocates the configured number of tasks, as the context starts.
    void fill();
    /// Adds tasks to a running context, for this and later starts.
    Status expand(uint32_t count);
    void give_back(Task& task);
    virtual void call_back(Task& task, doca_data context_data) const = 0;

protected:
    ~TaskPoolBase() = default;

    Status set_count(uint32_t count);
    Status take(Task*& task);

private:
    bool takes_queue_slots() const { return !kind_.waits && !kind_.may_exceed_queue_depth; }
    Status check_configured() const;
    void add_tasks(uint32_t count);
    virtual void make(uint32_t count, std::vector<Task*>& tasks) = 0;
    virtual void destroy_tasks() = 0;

    Context& context_;
    const TaskKind& kind_;
    uint32_t count_ = 0;
    uint32_t made_ = 0;
    std::vector<Task*> free_;
    FailOnce empty_;
};

/// `T` derives from Task and from `CHandle`, its opaque C struct, and has a `static constexpr TaskKind kKind`. If its
/// callbacks have another type than the usual one, it calls them itself, in `report(callback, context_data)`.
template <class T, class CHandle, class Callback = void (*)(CHandle*, doca_data, doca_data)>
class TaskPool final : public TaskPoolBase {
public:
    using Member = T;

    explicit TaskPool(Context& context) : TaskPoolBase(context, T::kKind) {
        static_assert(diag::is_registered_task(T::kKind.name), "add the task type to its library's manifest.def");
    }

    Status configure(Callback on_success, Callback on_error, uint32_t count) {
        SOFTDPU_TRY(set_count(count));
        on_success_ = on_success;
        on_error_ = on_error;
        return DOCA_SUCCESS;
    }

    /// `initialize` sets the fields that T adds.
    template <class Initialize>
    Status allocate(const doca_buf* source, doca_buf* destination, doca_data user_data, CHandle*& handle,
                    Initialize&& initialize) {
        Task* task = nullptr;
        SOFTDPU_TRY(take(task));
        task->source = self_or_null(source);
        task->destination = self_or_null(destination);
        task->user_data = user_data;
        initialize(static_cast<T&>(*task));
        handle = static_cast<T*>(task);
        return DOCA_SUCCESS;
    }

    void call_back(Task& task, doca_data context_data) const override {
        const Callback callback = task.status() == DOCA_SUCCESS ? on_success_ : on_error_;
        if constexpr (std::is_invocable_v<Callback, T*, doca_data, doca_data>) {
            callback(static_cast<T*>(&task), task.user_data, context_data);
        } else {
            static_cast<T&>(task).report(callback, context_data);
        }
    }

private:
    void make(uint32_t count, std::vector<Task*>& tasks) override {
        T* block = blocks_.emplace_back(std::make_unique<T[]>(count)).get();
        for (uint32_t i = count; i-- > 0;) {
            TaskQueue::give_direct_path<TaskPool>(block[i]);
            tasks.push_back(&block[i]);
        }
    }
    void destroy_tasks() override { blocks_.clear(); }

    std::vector<std::unique_ptr<T[]>> blocks_;
    Callback on_success_ = nullptr;
    Callback on_error_ = nullptr;
};

}  // namespace softdpu
