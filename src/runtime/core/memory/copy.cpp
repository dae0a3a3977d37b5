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

template <link::Direction kDirection>
Status copy_strips(auto list, uint8_t* plain, Strips strips) {
    // Marked as a task's access, a fault is handled even when the caller is outside `Task::execute`.
    const SubjectScope access(current_subject != nullptr ? current_subject : "task");
    if (strips.stride == strips.length) strips = {1, strips.count * strips.length, strips.count * strips.length};
    CopyBatch batch;
    for (size_t strip = 0; strip < strips.count; ++strip) {
        if (strip > 0) list.advance(strips.stride - strips.length);
        for (size_t left = strips.length; const size_t size = std::min(left, list.contiguous());
             left -= size, plain += size, list.advance(size)) {
            if (link::Import* import = list.mmap().imported()) {
                while (!batch.add(*import, kDirection, {list.offset_in_map(), plain, size}))
                    SOFTDPU_TRY(batch.finish());
            } else if (kDirection == link::Direction::kRead) {
                std::memmove(plain, list.address(), size);
            } else {
                std::memmove(list.address(), plain, size);
            }
        }
    }
    return batch.finish();
}

}  // namespace

Status CopyBatch::run_from(size_t first, size_t& done) const {
    return import_->transfer(direction_, {&segments_[first], count_ - first}, done);
}

Status CopyBatch::finish() {
    for (size_t first = 0, done = 0; first < count_; first += done) SOFTDPU_TRY(run_from(first, done));
    count_ = bytes_ = 0;
    return DOCA_SUCCESS;
}

Status read_strips(BufReader from, void* to, Strips strips) {
    return copy_strips<link::Direction::kRead>(from, static_cast<uint8_t*>(to), strips);
}

Status write_strips(BufWriter to, const void* from, Strips strips) {
    return copy_strips<link::Direction::kWrite>(to, static_cast<uint8_t*>(const_cast<void*>(from)), strips);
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
