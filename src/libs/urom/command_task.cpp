// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/command_task.hpp"

#include <bit>

#include "libs/urom/worker.hpp"

namespace softdpu::urom {

UromWorker& CommandTask::worker() const { return static_cast<UromWorker&>(context()); }

Status CommandTask::on_submit() {
    if (callback == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the task has no callback; call doca_urom_worker_cmd_task_set_cb");
    }
    return worker().check_queue_space();
}

Status CommandTask::validate() {
    if (!payload.intact() || !response.intact()) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the payload or the response was released; they belong to the task");
    }
    if (!std::has_single_bit(plugin)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the plugin is {:#x}; it must be one id from the service's list", plugin);
    }
    if ((plugin & worker().plugins()) == 0) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "the plugin {:#x} is not among the worker's, {:#x}", plugin,
                    worker().plugins());
    }
    return DOCA_SUCCESS;
}

Status CommandTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    std::ignore = response.buf->set_data(response.memory, 0);
    worker().send(*this);
    return DOCA_ERROR_IN_PROGRESS;
}

CommandStore::CommandStore(size_t count, size_t max_message)
    : max_message_(max_message),
      stride_((max_message + 63) / 64 * 64),
      memory_(std::make_unique_for_overwrite<uint8_t[]>(2 * count * stride_)) {
    // These cannot fail: the range is our own heap memory, and the count has been checked.
    std::ignore = mmap_.set_range(memory_.get(), 2 * count * stride_);
    std::ignore = mmap_.start();
    std::ignore = allocator_.grow(2 * count);
    slots_.reserve(count);
}

void CommandStore::reset_buf(CommandTask::TaskBuf& buffer, size_t index, size_t capacity, size_t data_length) {
    if (!buffer.intact()) {
        buffer.buf = &allocator_.take(mmap_);
        buffer.generation = buffer.buf->generation();
        buffer.memory = &memory_[index * stride_];
    }
    buffer.buf->set_layout(buffer.memory, capacity, buffer.memory, data_length);
}

void CommandStore::assign_slot(CommandTask& command) {
    if (command.slot_ >= slots_.size() || slots_[command.slot_] != &command) {
        command.slot_ = slots_.size();
        command.payload = command.response = {};
        slots_.push_back(&command);
    }
    reset_buf(command.payload, 2 * command.slot_, max_message_ - kCommandHeaderSize, max_message_ - kCommandHeaderSize);
    reset_buf(command.response, 2 * command.slot_ + 1, max_message_ - kNotifyHeaderSize, 0);
}

CommandTask* CommandStore::find(uint64_t context) const {
    const uint64_t slot = context % kMaxSlots;
    return context != 0 && slot < slots_.size() && slots_[slot]->urom_context_ == context ? slots_[slot] : nullptr;
}

}  // namespace softdpu::urom
