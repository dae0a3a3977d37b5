// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_urom.h>

#include "libs/urom/protocol/message.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::urom {
class Command;
}
struct doca_urom_worker_cmd_task : softdpu::Handle<doca_urom_worker_cmd_task, softdpu::urom::Command> {};

namespace softdpu::urom {

class Worker;

class Command final : public Task, public doca_urom_worker_cmd_task {
public:
    static constexpr TaskKind kKind{
        .name = "urom.command", .supported = Cap::kComchClient, .max_list_length = {}, .waits = true};

    /// A buffer that the task lends to the program, which may release it by mistake.
    struct Lent {
        Buf* buf = nullptr;
        uint32_t generation = 0;
        uint8_t* memory = nullptr;
        bool intact() const { return buf != nullptr && buf->generation() == generation; }
    };

    uint64_t plugin = 0;
    doca_urom_worker_cmd_task_completion_cb_t callback = nullptr;
    Lent payload;
    Lent response;
    alignas(std::max_align_t) uint8_t scratch[32]{};

private:
    friend class CommandStore;
    friend class Worker;

    Worker& worker() const;
    size_t message_length() const override { return payload.buf->data_length(); }
    Status depart() override;
    Status validate() override;
    Status execute(uint32_t part, uint32_t parts) override;
    void abandon() override { awaited_ = 0; }

    uint64_t slot_ = kMaxSlots;
    /// The `urom_context` of the notification that ends this task, or 0.
    uint64_t awaited_ = 0;
    Command* next_unsent_ = nullptr;
};

/// The memory of a worker's commands, and the way from a notification to its task.
class CommandStore {
public:
    CommandStore(size_t count, size_t max_message);

    /// Gives a newly allocated task a slot, a payload that is full and a response that is empty.
    void equip(Command& command);
    /// The task that waits for this, or null.
    Command* find(uint64_t context) const;

private:
    void lend(Command::Lent& lent, size_t index, size_t capacity, size_t data_length);

    size_t max_message_;
    size_t stride_;
    std::unique_ptr<uint8_t[]> memory_;
    Mmap mmap_;
    BufStock stock_;
    std::vector<Command*> slots_;
};

}  // namespace softdpu::urom
