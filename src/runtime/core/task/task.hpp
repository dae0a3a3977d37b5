// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_pe.h>

#include <atomic>
#include <span>

#include "runtime/base/intrusive_queue.hpp"
#include "runtime/core/memory/buf.hpp"
#include "runtime/diag/rules.hpp"

namespace softdpu {
class Task;
}
struct doca_task : softdpu::Handle<doca_task, softdpu::Task> {};

namespace softdpu {

class Context;
class TaskPoolBase;

/// The facts about a type of task that the engine enforces.
struct TaskKind {
    const char* name;  ///< As in "ec.create".
    Cap supported;
    Cap max_list_length;  ///< Only for `check_source` and `check_destination`.
    /// Whether a failure takes the context to STOPPING.
    bool failure_stops_context = false;
    /// Whether the task waits for something other than the CPU, such as a peer. It executes on the program's thread as
    /// soon as it is flushed, and may end out of order.
    bool waits = false;
    /// Whether the program may free the task in flight. It then ends without a callback.
    bool may_be_freed_in_flight = false;
    /// Whether operands may lie in imported maps. Such a task reaches their bytes only through memory/copy.hpp.
    bool takes_imports = false;
    /// Whether `on_submit` does the task's work, and so must be skipped when a fault is injected.
    bool acts_on_submit = false;
    /// Whether a card leaves the checks of a submitted task to its hardware, for which every fault is IO_FAILED.
    bool checked_by_hardware = false;
    /// Whether a context may configure more of these tasks than device.queue_depth. Tasks that wait always may.
    bool may_exceed_queue_depth = false;
    /// Whether the task invalidates its source instead of reading it.
    bool discards_source = false;
};

/// Names a task's type in messages logged during its lifetime. A fault in registered memory during that time is handled
/// as the task's, so no program callback may run inside the scope.
class SubjectScope {
public:
    explicit SubjectScope(const char* name) noexcept : outer_(current_subject) { current_subject = name; }
    explicit SubjectScope(const TaskKind& kind) noexcept : SubjectScope(kind.name) {}
    SubjectScope(const SubjectScope&) = delete;
    SubjectScope& operator=(const SubjectScope&) = delete;
    ~SubjectScope() { current_subject = outer_; }

private:
    const char* outer_;
};

/// Is notified of a task's completion in place of the program's callbacks.
class TaskObserver {
public:
    virtual void task_ended(Task& task) = 0;

protected:
    ~TaskObserver() = default;
};

/// One piece of work. A library derives from this and supplies `validate` and `execute`; the engine does the rest. If
/// the derived class declares `friend Task;`, the engine calls its functions directly, which suits small tasks.
class Task : public doca_task, public QueueLinks<Task> {
public:
    virtual ~Task() = default;

    Context& context() const { return *context_; }
    /// The context's device.
    const Device& device() const { return *device_; }
    const TaskKind& kind() const { return *kind_; }
    Status status() const { return status_; }
    bool in_flight() const { return phase_ == Phase::kInFlight; }

    /// Fails unless the program holds the task, and so may change, submit or free it. If the task is in flight, reports
    /// that the program has broken `rule`.
    Status check_held(diag::Rule rule = diag::Rule::kChangedInFlight) const {
        return usually(phase_ == Phase::kHeld) ? DOCA_SUCCESS : fail_not_held(rule);
    }
    /// Calls `validate`, with the task's name in front of any message.
    Status check();
    void free();
    /// What a batch reads in place of `source`. An element may be null.
    virtual std::span<doca_buf* const> batch_sources() const { return {}; }

    doca_data user_data{};
    const Buf* source = nullptr;
    Buf* destination = nullptr;

protected:
    /// Checks the task, logs what is wrong, and sets `output_length_`. Changes no buffer. May run more than once.
    virtual Status validate() = 0;
    /// Called at submission, which an error refuses, and just before the task's callback.
    virtual Status on_submit() { return DOCA_SUCCESS; }
    virtual void on_completion() {}

    /// The number of parts, at most `threads`, into which the work is worth splitting.
    virtual uint32_t parts(uint32_t /*threads*/) const { return 1; }
    /// Does one part of a valid task. Parts may run on other threads, at the same time.
    /// A task of a kind that waits may return IN_PROGRESS, and is then ended by `TaskQueue::complete`.
    virtual Status execute(uint32_t part, uint32_t parts) = 0;
    /// Called if the context stops while this task waits. Drop all references to it: the queue fails it with IO_FAILED.
    virtual void on_cancel() {}
    /// For statistics: the bytes that a task without a source sends.
    virtual size_t message_length() const { return 0; }

    /// For `validate`: the checks that every operand needs. They return the bytes of data, and of room.
    Status check_source(size_t& length) const { return check_source(source, length); }
    Status check_source(const Buf* buf, size_t& length) const {
        if (buf == nullptr || !buf->is_simple_local(*device_, false)) [[unlikely]]
            return check_operand(buf, false, length);
        length = buf->data_length();
        return DOCA_SUCCESS;
    }
    Status check_destination(size_t& room) const {
        if (destination == nullptr || !destination->is_simple_local(*device_, true)) [[unlikely]]
            return check_operand(destination, true, room);
        room = destination->room();
        return DOCA_SUCCESS;
    }

    /// For an `on_submit` that refuses invalid tasks: calls `validator`, which must do what `validate` does. If that
    /// passes, and both operands are single buffers that stay as they are, `validate` is not called before `execute`.
    template <class Validator>
    Status validate_at_submit(Validator&& validator) {
        const SubjectScope subject(*kind_);
        output_length_ = 0;
        SOFTDPU_TRY(validator());
        validated_ = source != nullptr && destination != nullptr && source->is_last() && destination->is_last();
        if (validated_) validated_revision_ = operand_revision();
        return DOCA_SUCCESS;
    }

    /// Fails if an operand was released since submission. A task that waits calls this before touching them again.
    Status check_operands_kept() const { return operands_kept() ? DOCA_SUCCESS : fail_operand_released(); }
    bool operands_kept() const { return usually(operand_generation() == submitted_generation_); }

    /// The bytes appended to the destination's data if the task succeeds.
    size_t output_length_ = 0;
    /// Set, with `output_length_`, by `on_submit` or an earlier task that has done this task's work. In its turn the
    /// task then succeeds without `validate` or `execute`, even if the context has stopped meanwhile.
    bool done_ahead_ = false;

private:
    friend class TaskBatch;
    friend class TaskPoolBase;
    friend class TaskProbe;
    friend class TaskQueue;
    friend class EngineThreads;

    enum class Phase : uint8_t { kFree, kHeld, kInFlight };

    /// Changes when either operand is released.
    uint32_t operand_generation() const {
        return (usually(source != nullptr) ? source->generation() : 0) +
               (usually(destination != nullptr) ? destination->generation() : 0);
    }
    uint32_t operand_revision() const { return source->revision() + destination->revision(); }

    // In these, `T` is Task or the task's own class.
    template <class T>
    auto& as() {
        if constexpr (requires(T& task) {
                          task.on_submit(), task.on_completion(), task.validate(), task.execute(0, 1);
                      }) {
            return static_cast<T&>(*this);
        } else {
            return *this;
        }
    }
    template <class T = Task>
    Status accept() {
        validated_ = false;
        return as<T>().on_submit();
    }
    template <class T>
    Status check_and_execute() {
        const SubjectScope subject(*kind_);
        SOFTDPU_TRY(check_in_flight<T>());
        return as<T>().execute(0, 1);
    }
    template <class T>
    void hand_back() {
        as<T>().on_completion();
        phase_ = Phase::kHeld;
    }

    Status fail_not_held(diag::Rule rule) const;
    Status fail_operand_released() const;
    /// Keeps this thread's last error as the reason why the task fails with `status`, unless the task has one already.
    void save_error(Status status);
    /// Makes that reason this thread's last error, for the error callback.
    void restore_error();
    /// `check` for a task in flight, inside its SubjectScope.
    template <class T = Task>
    Status check_in_flight() {
        const Status status = check_as_submitted<T>();
        return seldom(status != DOCA_SUCCESS) && kind_->checked_by_hardware ? DOCA_ERROR_IO_FAILED : status;
    }
    template <class T>
    Status check_as_submitted() {
        SOFTDPU_TRY(check_operands_kept());
        if (shares_destination()) [[unlikely]] {
            SOFTDPU_TRY(validate_with_shared_destination());
        } else if (!validated_ || operand_revision() != validated_revision_) {
            output_length_ = 0;
            SOFTDPU_TRY(as<T>().validate());
        }
        return needs_no_page_check(source) && needs_no_page_check(destination) ? DOCA_SUCCESS : check_memory();
    }
    /// Fast path: true if `check_memory` would have nothing to check in this operand.
    static bool needs_no_page_check(const Buf* buf) {
        return seldom(buf == nullptr) ||
               (buf->live() && buf->is_last() && !seldom(buf->mmap().registration().wants_check()));
    }
    /// Whether an earlier task has appended to the destination since this one was submitted.
    bool shares_destination() const { return follows_others_ && seldom(destination->growth() > 0); }
    Status validate_with_shared_destination();
    /// Whether the operands' pages are still those that were registered.
    Status check_memory() const;
    Status check_imported(const Mmap& mmap, bool written) const;
    Status check_operand(const Buf* first, bool written, size_t& bytes) const;

    Context* context_ = nullptr;
    const Device* device_ = nullptr;
    const TaskKind* kind_ = nullptr;
    TaskPoolBase* pool_ = nullptr;
    // TaskQueue's direct path, as compiled for the task's class. A task that waits has the third, not the second.
    Status (*submit_directly_)(Task& task, TaskObserver* observer) = nullptr;
    bool (*run_directly_)(Task& task) = nullptr;
    bool (*report_directly_)(Task& task) = nullptr;
    TaskObserver* observer_ = nullptr;
    Status status_ = DOCA_SUCCESS;
    Phase phase_ = Phase::kFree;
    bool report_later_ = false;
    bool freed_in_flight_ = false;
    bool follows_others_ = false;  // It has a destination, and was submitted with other tasks in flight.
    bool validated_ = false;       // By `validate_at_submit`, at `validated_revision_`.
    uint32_t validated_revision_ = 0;
    uint32_t submitted_generation_ = 0;

    // Shared with the engine threads.
    enum class RunState : uint8_t { kWaiting, kStarted, kCancelled };
    /// Decides whether the task runs or is cancelled. The first call wins.
    RunState decide(RunState wanted) {
        RunState found = RunState::kWaiting;
        return run_state_.compare_exchange_strong(found, wanted) ? wanted : found;
    }
    std::atomic<RunState> run_state_{RunState::kWaiting};
    uint32_t part_count_ = 0;
    std::atomic<uint32_t> parts_left_{0};
    std::atomic<Status> parts_status_{DOCA_SUCCESS};
    std::atomic<bool> saves_error_{false};  // Set by the one thread that may write `error_`.
    ErrorRecord* error_ = nullptr;
};

/// `api` for a task's setter. Unless the program holds the task, it logs an error and changes nothing.
template <class H, class Change>
void change_task(ApiCall entry, H* task, Change&& change) {
    api_void(entry, [&] {
        if (self(task).check_held() == DOCA_SUCCESS) change(self(task));
    });
}

}  // namespace softdpu
