// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/command.hpp"

#include <bit>

#include "libs/urom/worker.hpp"

namespace softdpu::urom {

Worker& Command::worker() const { return static_cast<Worker&>(context()); }

Status Command::depart() {
    if (callback == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the task has no callback; call doca_urom_worker_cmd_task_set_cb");
    }
    return worker().check_room();
}

Status Command::validate() {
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

Status Command::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    response.buf->set_data(response.memory, 0);
    worker().send(*this);
    return DOCA_ERROR_IN_PROGRESS;
}

CommandStore::CommandStore(size_t count, size_t max_message)
    : max_message_(max_message),
      stride_((max_message + 63) / 64 * 64),
      memory_(std::make_unique_for_overwrite<uint8_t[]>(2 * count * stride_)) {
    mmap_.set_range(memory_.get(), 2 * count * stride_);
    mmap_.start();
    stock_.grow(2 * count);
    slots_.reserve(count);
}

void CommandStore::lend(Command::Lent& lent, size_t index, size_t capacity, size_t data_length) {
    if (!lent.intact()) {
        lent.buf = &stock_.take(mmap_);
        lent.generation = lent.buf->generation();
        lent.memory = &memory_[index * stride_];
    }
    lent.buf->set_layout(lent.memory, capacity, lent.memory, data_length);
}

void CommandStore::equip(Command& command) {
    if (command.slot_ >= slots_.size() || slots_[command.slot_] != &command) {
        command.slot_ = slots_.size();
        command.payload = command.response = {};
        slots_.push_back(&command);
    }
    lend(command.payload, 2 * command.slot_, max_message_ - kCommandHeader, max_message_ - kCommandHeader);
    lend(command.response, 2 * command.slot_ + 1, max_message_ - kNotifyHeader, 0);
}

Command* CommandStore::find(uint64_t context) const {
    const uint64_t slot = context % kMaxSlots;
    return context != 0 && slot < slots_.size() && slots_[slot]->awaited_ == context ? slots_[slot] : nullptr;
}

}  // namespace softdpu::urom
