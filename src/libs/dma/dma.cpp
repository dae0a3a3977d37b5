// SPDX-License-Identifier: Apache-2.0
#include "libs/dma/dma.hpp"

#include "runtime/core/memory/copy.hpp"
#include "runtime/core/memory/overlap.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::dma {
namespace {

/// For less than this, handing a part to another thread costs as much as doing it.
constexpr size_t kMinPartBytes = 256 << 10;

}  // namespace

Status Dma::create(Device& device, doca_dma*& dma) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kDmaMemcpy));
    dma = new Dma(device);
    return DOCA_SUCCESS;
}

Status Dma::set_ordered(bool ordered) {
    SOFTDPU_TRY(check_idle());
    tasks().keeps_order = ordered;
    return DOCA_SUCCESS;
}

Status MemcpyTask::validate() {
    size_t length = 0;
    size_t room = 0;
    SOFTDPU_TRY(check_source(length));
    SOFTDPU_TRY(check_destination(room));
    if (length == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the source has 0 bytes of data; it needs at least 1");
    SOFTDPU_TRY(device().check_limit(Cap::kDmaMaxBufSize, "the length of the source's data", length));
    if (room < length) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the destination has room for {} bytes after its data; the source has {} bytes", room, length);
    }
    output_length_ = length;
    if (!trivially_disjoint(*source, length, *destination, length) && in_flight()) report_overlap();
    return DOCA_SUCCESS;
}

[[gnu::noinline]] void MemcpyTask::report_overlap() const {
    const auto never_allowed = [](const Extent& /*in*/, const Extent& /*out*/) { return false; };
    if (!output_overlaps_input(*source, output_length_, *destination, output_length_, never_allowed)) return;
    diag::report(diag::Rule::kCopyOverlaps, {handle_of<doca_task>(this)},
                 "a copy of {} bytes from {} to {} writes over its own source", output_length_,
                 static_cast<void*>(source->data()), static_cast<void*>(destination->tail()));
}

/// Only a copy that is plainly free of overlap is split, so that the result never depends on the number of threads.
uint32_t MemcpyTask::parts(uint32_t threads) const {
    if (source->next() != nullptr || destination->next() != nullptr) return 1;
    const auto from = reinterpret_cast<uintptr_t>(source->data());
    const auto to = reinterpret_cast<uintptr_t>(destination->tail());
    if (std::max(from, to) - std::min(from, to) < output_length_) return 1;
    return static_cast<uint32_t>(std::clamp<size_t>(output_length_ / kMinPartBytes, 1, threads));
}

bool MemcpyTask::may_join(const MemcpyTask& first) const {
    if (source == nullptr || destination == nullptr || !operands_kept()) return false;
    const auto is_like = [this](const Buf& buf, const Buf& checked, bool written) {
        if (checked.mmap().imported() != nullptr)
            return buf.live() && buf.next() == nullptr && &buf.mmap() == &checked.mmap();
        return buf.is_simple_local(device(), written) && !buf.mmap().registration().wants_check();
    };
    // Where the output goes in a shared destination is not known until the earlier task has ended.
    return is_like(*source, *first.source, false) && is_like(*destination, *first.destination, true) &&
           !destination->claimed && destination->growth() == 0 &&
           source->data_length() <= device()[Cap::kDmaMaxBufSize];
}

[[gnu::noinline]] Status MemcpyTask::copy_with_followers(Task* next) {
    CopyBatch batch;
    if (source->next() != nullptr || destination->next() != nullptr ||
        !batch.add(BufReader(*source), BufWriter(*destination), output_length_))
        return copy_bytes(BufReader(*source), BufWriter(*destination), output_length_);
    std::array<MemcpyTask*, link::kMaxSegments> tasks;
    size_t count = 0;
    for (MemcpyTask* task = this;; next = next->queue_next) {
        tasks[count++] = task;
        task->destination->claimed = true;
        task = static_cast<MemcpyTask*>(next);
        if (task == nullptr || !task->may_join(*this) ||
            !batch.add(BufReader(*task->source), BufWriter(*task->destination), task->source->data_length()))
            break;
    }
    for (size_t i = 0; i < count; ++i) tasks[i]->destination->claimed = false;
    size_t done = 0;
    SOFTDPU_TRY(batch.run(done));
    for (size_t i = 1; i < done; ++i) {
        tasks[i]->output_length_ = tasks[i]->source->data_length();
        tasks[i]->done_ahead_ = true;
    }
    return DOCA_SUCCESS;
}

Status MemcpyTask::execute(uint32_t part, uint32_t parts) {
    if (source->mmap().imported() != destination->mmap().imported()) {
        if (Task* next = context().tasks().next_pending()) return copy_with_followers(next);
    }
    if (parts == 1) return copy_bytes(BufReader(*source), BufWriter(*destination), output_length_);
    const size_t begin = output_length_ * part / parts;
    const size_t end = output_length_ * (part + 1) / parts;
    return copy_bytes(BufReader(*source, begin), BufWriter(*destination, begin), end - begin);
}

}  // namespace softdpu::dma
