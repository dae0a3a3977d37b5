// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_urom.h>

#include "libs/urom/protocol/message.hpp"
#include "runtime/base/intrusive_queue.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::urom {
class CommandTask;
}
struct doca_urom_worker_cmd_task : softdpu::Handle<doca_urom_worker_cmd_task, softdpu::urom::CommandTask> {};

namespace softdpu::urom {

class UromWorker;

class CommandTask final : public Task, public doca_urom_worker_cmd_task, public QueueLinks<CommandTask> {
public:
    static constexpr TaskKind kKind{
        .name = "urom.command", .supported = Cap::kComchClient, .max_list_length = {}, .waits = true};

    /// A payload or response buffer. The task owns it, but the program may release it by mistake.
    struct TaskBuf {
        Buf* buf = nullptr;
        uint32_t generation = 0;
        uint8_t* memory = nullptr;
        bool intact() const { return buf != nullptr && buf->generation() == generation; }
    };

    uint64_t plugin = 0;
    doca_urom_worker_cmd_task_completion_cb_t callback = nullptr;
    TaskBuf payload;
    TaskBuf response;
    alignas(std::max_align_t) uint8_t scratch[32]{};

private:
    friend class CommandStore;
    friend class UromWorker;

    UromWorker& worker() const;
    size_t message_length() const override { return payload.buf->data_length(); }
    Status on_submit() override;
    Status validate() override;
    Status execute(uint32_t part, uint32_t parts) override;
    void on_cancel() override { urom_context_ = 0; }

    uint64_t slot_ = kMaxSlots;
    /// The `urom_context` of the notification that ends this task, or 0.
    uint64_t urom_context_ = 0;
};

/// Owns the buffers of a worker's command tasks, and maps a notification's `urom_context` to its task.
class CommandStore {
public:
    CommandStore(size_t count, size_t max_message);

    /// Gives a newly allocated task a slot, a payload that is full and a response that is empty.
    void assign_slot(CommandTask& command);
    /// Returns the task that waits for a notification with this context, or null.
    CommandTask* find(uint64_t context) const;

private:
    void reset_buf(CommandTask::TaskBuf& buffer, size_t index, size_t capacity, size_t data_length);

    size_t max_message_;
    size_t stride_;
    std::unique_ptr<uint8_t[]> memory_;
    Mmap mmap_;
    BufAllocator allocator_;
    std::vector<CommandTask*> slots_;
};

}  // namespace softdpu::urom
