// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/task.hpp"

#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu {
namespace {

/// Out of line, so that a task that passes the check does not pay for the string.
[[gnu::cold, gnu::noinline]] Status fail_device(const char* role, const Device& device) {
    return fail(DOCA_ERROR_NOT_PERMITTED, "the {}'s mmap lacks the context's device {}; see doca_mmap_add_dev", role,
                device.identity().address.text());
}

/// Checks the mappings under the first `length` bytes of a list's data or room.
Status check_pages(const Buf* buf, bool written, size_t length) {
    for (; buf != nullptr && buf->live(); buf = buf->next()) {
        const size_t size = std::min(length, written ? buf->room() : buf->data_length());
        if (const Registration& registration = buf->mmap().registration(); registration.wants_check()) [[unlikely]]
            SOFTDPU_TRY(registration.check(written ? buf->tail() : buf->data(), size, written));
        length -= size;
    }
    return DOCA_SUCCESS;
}

}  // namespace

[[gnu::cold, gnu::noinline]] Status Task::fail_not_held(diag::Rule rule) const {
    if (phase_ == Phase::kFree) {
        // With the checks on, the C boundary has already reported this, in more detail.
        if (!diag::checking())
            diag::report(diag::Rule::kUsedAfterFree, {handle_of<doca_task>(this)}, "the {} task was freed",
                         kind_->name);
        return fail(DOCA_ERROR_INVALID_VALUE, "the {} task was freed", kind_->name);
    }
    diag::report(rule, {handle_of<doca_task>(this)}, "the {} task is still in flight", kind_->name);
    return fail(DOCA_ERROR_IN_USE, "the {} task is in flight; wait for its callback", kind_->name);
}

[[gnu::cold, gnu::noinline]] Status Task::fail_operand_released() const {
    // With the checks on, the release itself was reported.
    if (!diag::checking()) {
        diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_task>(this)},
                     "a buffer of the {} task was released while the task was in flight", kind_->name);
    }
    return fail(DOCA_ERROR_INVALID_VALUE, "a buffer of the {} task was released while the task was in flight",
                kind_->name);
}

[[gnu::cold, gnu::noinline]] void Task::save_error(Status status) {
    if (!saves_error_.exchange(true)) error_ = save_last_error(status, kind_->name);
}

[[gnu::cold, gnu::noinline]] void Task::restore_error() {
    saves_error_ = false;
    if (error_ != nullptr) return restore_last_error(*std::exchange(error_, nullptr));
    const SubjectScope subject(*kind_);
    const bool flushed = status_ == DOCA_ERROR_IO_FAILED && !context_->running();
    std::ignore = fail_quietly(status_, "{}",
                               flushed ? "the context stopped before the task was done" : status_description(status_));
}

Status Task::check() {
    const SubjectScope subject(*kind_);
    if (phase_ == Phase::kInFlight) return check_in_flight();
    output_length_ = 0;
    return validate();
}

/// The output is appended after the earlier task's if it fits there. If not, it overwrites that, as on a card.
[[gnu::noinline]] Status Task::validate_with_shared_destination() {
    const size_t grown = destination->growth();
    size_t room = 0;
    for (const Buf* buf = destination; buf != nullptr; buf = buf->next()) room += buf->room();
    destination->undo_growth();
    output_length_ = 0;
    const Status status = validate();
    // If the output's length is not known yet, assume that it equals that of the earlier output.
    if (status == DOCA_SUCCESS && room < (output_length_ > 0 ? output_length_ : grown)) return status;
    destination->append(grown);
    return status == DOCA_SUCCESS ? validate() : status;
}

[[gnu::noinline]] Status Task::check_memory() const {
    SOFTDPU_TRY(check_pages(source, false, SIZE_MAX));
    for (const doca_buf* buf : batch_sources()) SOFTDPU_TRY(check_pages(self_or_null(buf), false, SIZE_MAX));
    return check_pages(destination, true, output_length_ > 0 ? output_length_ : SIZE_MAX);
}

[[gnu::noinline]] void Task::free() {
    if (context_->inherited()) return;
    if (phase_ == Phase::kInFlight && kind_->may_be_freed_in_flight && observer_ == nullptr) {
        freed_in_flight_ = true;
    } else if (check_held(diag::Rule::kReleasedInUse) == DOCA_SUCCESS) {
        pool_->give_back(*this);
    }
}

[[gnu::noinline]] Status Task::check_imported(const Mmap& mmap, bool written) const {
    if (mmap.remote()) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the {} is in an mmap from doca_mmap_export_rdma, which only the remote "
                    "buffer of an RDMA task may be",
                    written ? "destination" : "source");
    }
    if (!kind_->takes_imports) {
        return fail(DOCA_ERROR_NOT_SUPPORTED,
                    "the {} is in an imported mmap, and this task takes only local memory; copy it with a DMA task",
                    written ? "destination" : "source");
    }
    if (!written || mmap.writable()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED,
                "the destination's mmap was exported without DOCA_ACCESS_FLAG_PCI_READ_WRITE");
}

[[gnu::noinline]] Status Task::check_operand(const Buf* first, bool written, size_t& bytes) const {
    const char* role = written ? "destination" : "source";
    if (first == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "the {} buffer is null", role);
    SOFTDPU_TRY(first->check_live());
    const Device& device = *device_;
    uint64_t count = 0;
    bytes = 0;
    for (const Buf* buf = first; buf != nullptr; buf = buf->next(), ++count) {
        if (!buf->mmap().has_device(device)) return fail_device(role, device);
        if (buf->mmap().imported() != nullptr) [[unlikely]]
            SOFTDPU_TRY(check_imported(buf->mmap(), written));
        if (written && !buf->mmap().writable()) {
            return fail(DOCA_ERROR_NOT_PERMITTED, "the destination's mmap lacks DOCA_ACCESS_FLAG_LOCAL_READ_WRITE");
        }
        bytes += written ? buf->room() : buf->data_length();
    }
    // NVIDIA's headers state the limit for one list, but its samples apply it to the two lists together.
    if (written && count > 1 && !kind_->waits && source != nullptr && source->next() != nullptr) {
        return device.check_limit(kind_->max_list_length, "the length of the source and destination lists together",
                                  count + source->list_length());
    }
    return device.check_limit(kind_->max_list_length,
                              written ? "the length of the destination list" : "the length of the source list", count);
}

}  // namespace softdpu
