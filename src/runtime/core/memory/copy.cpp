// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/copy.hpp"

#include "runtime/core/task/task.hpp"

namespace softdpu {
namespace {

/// Out of line, so that other copies do not pay for its stack frame.
[[gnu::noinline]] Status relay_between_imports(link::Import& from, size_t from_offset, link::Import& to,
                                               size_t to_offset, size_t length) {
    alignas(64) uint8_t bounce_buffer[32 << 10];
    // Choose the direction as memmove does, in case both imports are of the same memory.
    const bool backwards = to.address() + to_offset > from.address() + from_offset;
    for (size_t done = 0; done < length; done += sizeof(bounce_buffer)) {
        const size_t size = std::min(sizeof(bounce_buffer), length - done);
        const size_t at = backwards ? length - done - size : done;
        SOFTDPU_TRY(from.read(from_offset + at, bounce_buffer, size));
        SOFTDPU_TRY(to.write(to_offset + at, bounce_buffer, size));
    }
    return DOCA_SUCCESS;
}

/// For a piece that no batch takes: both ends are local, or both imported.
Status copy_piece(const BufReader& from, const BufWriter& to, size_t length) {
    if (link::Import* source = from.mmap().imported())
        return relay_between_imports(*source, from.offset_in_map(), *to.mmap().imported(), to.offset_in_map(), length);
    std::memmove(to.address(), from.address(), length);
    return DOCA_SUCCESS;
}

/// Marks the copy as a task's access, so that a fault is handled even when the caller is outside `Task::execute`.
SubjectScope as_task_access() { return SubjectScope(current_subject != nullptr ? current_subject : "task"); }

}  // namespace

Status CopyBatch::run_from(size_t first, size_t& done) const {
    const link::Segments rest(&segments_[first], count_ - first);
    return source_ != nullptr ? source_->transfer(link::Direction::kRead, rest, done)
                              : destination_->transfer(link::Direction::kWrite, rest, done);
}

Status CopyBatch::finish() {
    for (size_t first = 0, done = 0; first < count_; first += done) SOFTDPU_TRY(run_from(first, done));
    count_ = bytes_ = 0;
    return DOCA_SUCCESS;
}

Status read_bytes(BufReader from, void* to, size_t length) {
    const SubjectScope access = as_task_access();
    for (size_t done = 0; const size_t size = std::min(length - done, from.contiguous());
         done += size, from.advance(size)) {
        void* place = static_cast<uint8_t*>(to) + done;
        link::Import* import = from.mmap().imported();
        if (import == nullptr) std::memmove(place, from.address(), size);
        if (import != nullptr) SOFTDPU_TRY(import->read(from.offset_in_map(), place, size));
    }
    return DOCA_SUCCESS;
}

Status write_bytes(BufWriter to, const void* from, size_t length) {
    const SubjectScope access = as_task_access();
    for (size_t done = 0; const size_t size = std::min(length - done, to.contiguous());
         done += size, to.advance(size)) {
        const void* place = static_cast<const uint8_t*>(from) + done;
        link::Import* import = to.mmap().imported();
        if (import == nullptr) std::memmove(to.address(), place, size);
        if (import != nullptr) SOFTDPU_TRY(import->write(to.offset_in_map(), place, size));
    }
    return DOCA_SUCCESS;
}

Status copy_in_pieces(BufReader from, BufWriter to, size_t length) {
    CopyBatch batch;
    while (const size_t size = std::min({length, from.contiguous(), to.contiguous()})) {
        if (!batch.add(from, to, size)) {
            SOFTDPU_TRY(batch.finish());
            if (!batch.add(from, to, size)) SOFTDPU_TRY(copy_piece(from, to, size));
        }
        length -= size;
        if (length == 0) break;
        from.advance(size);
        to.advance(size);
    }
    return batch.finish();
}

}  // namespace softdpu
