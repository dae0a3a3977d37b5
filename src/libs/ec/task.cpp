// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/task.hpp"

#include <algorithm>
#include <utility>

#include "libs/ec/ec.hpp"
#include "runtime/core/memory/copy.hpp"
#include "runtime/core/memory/overlap.hpp"

namespace softdpu::ec {
namespace {

constexpr size_t kBlockUnit = 64;

/// For less than this, handing a part to another thread costs as much as doing it.
constexpr size_t kMinPartBytes = 256 << 10;
constexpr size_t kMinPartLength = 4096;

bool has_import(const Buf* buf) {
    while (buf != nullptr && buf->mmap().imported() == nullptr) buf = buf->next();
    return buf != nullptr;
}

/// Returns the slot after the last that it filled.
uint8_t** point_to_blocks(uint8_t** slot, size_t count, uint8_t* first, size_t stride) {
    for (; count > 0; --count, first += stride) {
        *slot++ = first;
        asm("" : "+r"(slot));  // Vectorised, this loop takes longer for a few blocks than a short task does.
    }
    return slot;
}

}  // namespace

Status EcTask::on_submit() {
    // Tasks that are still in flight may yet fill an empty source, or have filled the destination.
    const TaskQueue& queue = context().tasks();
    const bool depends = (source != nullptr && source->data_length() == 0 && queue.in_flight() > 0) ||
                         (destination != nullptr && queue.has_unreported_output(*destination));
    if (!depends) SOFTDPU_TRY(validate_at_submit([this] { return check_operands(); }));
    if (matrix != nullptr) matrix->count_task(context(), 1);
    return DOCA_SUCCESS;
}

Status EcTask::validate() { return check_operands(); }

[[gnu::always_inline]] inline Status EcTask::check_operands() {
    if (matrix == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "the matrix is null");
    if (purpose_) SOFTDPU_TRY(matrix->check_purpose(*purpose_));
    size_t length = 0;
    size_t room = 0;
    SOFTDPU_TRY(check_source(length));
    SOFTDPU_TRY(check_destination(room));

    plan_ = is_update() ? &matrix->update() : &matrix->product();
    if (block_size_ * inputs() != length) block_size_ = length / inputs();  // A task is mostly reused at one size.
    if (length == 0 || block_size_ * inputs() != length || block_size_ % kBlockUnit != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the source has {} bytes of data; it must be {} equal blocks, each a positive multiple of {} bytes",
                    length, inputs(), kBlockUnit);
    }
    SOFTDPU_TRY(device().check_limit(Cap::kEcMaxBlockSize, "the block size", block_size_));
    output_length_ = outputs() * block_size_;
    const bool flat = source->next() == nullptr && destination->next() == nullptr &&
                      source->mmap().imported() == nullptr && destination->mmap().imported() == nullptr;
    flat_source_ = flat ? source->data() : nullptr;
    if (flat && room >= output_length_) [[likely]] {
        const bool in_place = is_update() && destination->tail() == source->data() + length - output_length_;
        if (in_place || trivially_disjoint(*source, length, *destination, output_length_)) return DOCA_SUCCESS;
    }
    return check_lists(length, room);
}

[[gnu::noinline]] Status EcTask::check_lists(size_t length, size_t room) {
    if (source->next() != nullptr) SOFTDPU_TRY(check_source_list(room));
    if (room < output_length_) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the destination has room for {} bytes after its data; {} blocks of {} bytes need {}", room,
                    outputs(), block_size_, output_length_);
    }
    if (destination->next() != nullptr) SOFTDPU_TRY(check_destination_list());
    source_imported_ = has_import(source);
    destination_imported_ = has_import(destination);
    return check_overlap(length);
}

// A list is one run of bytes, which NVIDIA's sample cuts into any number of equal pieces. Only two shapes show that the
// program meant one buffer for each block, and so are checked: as many buffers as blocks, and fewer buffers with a
// destination that has room for blocks of their size.
[[gnu::noinline]] Status EcTask::check_source_list(size_t room) const {
    const size_t count = source->list_length();
    const size_t first = source->data_length();
    size_t index = 0;
    const Buf* odd = source;
    for (; odd != nullptr && odd->data_length() == first; odd = odd->next()) ++index;
    if (count == inputs() && odd != nullptr) {
        return fail(
            DOCA_ERROR_INVALID_VALUE,
            "the source has a buffer for each of its {} blocks, but block {} has {} bytes and the first has {}; "
            "pad them to one size",
            count, index, odd->data_length(), first);
    }
    const bool even = odd == nullptr || (odd->next() == nullptr && odd->data_length() < first);
    if (count < inputs() && even && first % kBlockUnit == 0 && first % block_size_ != 0 && room >= outputs() * first) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the source has {} buffers of {} bytes, and the destination has room for blocks of that size; the "
                    "matrix takes {} blocks",
                    count, first, inputs());
    }
    return DOCA_SUCCESS;
}

[[gnu::noinline]] Status EcTask::check_destination_list() const {
    if (destination->list_length() != outputs()) return DOCA_SUCCESS;
    for (const Buf* buf = destination; buf->next() != nullptr; buf = buf->next()) {
        if (buf->room() == block_size_) continue;
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the destination has a buffer for each of its {} blocks, but one has room for {} bytes and the "
                    "source's blocks have {}",
                    outputs(), buf->room(), block_size_);
    }
    return DOCA_SUCCESS;
}

[[gnu::noinline]] Status EcTask::check_overlap(size_t source_length) const {
    const auto in_place = [&](const Extent& in, const Extent& out) {
        return is_update() && in.offset + (out.begin - in.begin) == source_length - output_length_ + out.offset;
    };
    const auto overlaps_earlier = [&](const Extent& out) {
        return any_extent<BufRegion::kRoom>(*destination, out.offset,
                                            [&](const Extent& other) { return other.overlaps(out); });
    };
    if (!output_overlaps_input(*source, source_length, *destination, output_length_, in_place) &&
        !any_extent<BufRegion::kRoom>(*destination, output_length_, overlaps_earlier)) {
        return DOCA_SUCCESS;
    }
    return fail(DOCA_ERROR_INVALID_VALUE,
                "the {} bytes of output overlap the source or each other; only an update may write over its input, "
                "each parity on its own old copy",
                output_length_);
}

uint32_t EcTask::parts(uint32_t threads) const {
    const size_t worthwhile =
        std::min((inputs() + outputs()) * block_size_ / kMinPartBytes, block_size_ / kMinPartLength);
    return static_cast<uint32_t>(std::clamp<size_t>(worthwhile, 1, threads));
}

/// How far the blocks of the next task in the queue lie from this one's, or 0 if there is none of the same layout.
inline ptrdiff_t EcTask::distance_to_next_source() const {
    const auto* next = static_cast<const EcTask*>(context().tasks().next_pending());
    if (next == nullptr || next->flat_source_ == nullptr || next->block_size_ != block_size_) return 0;
    return reinterpret_cast<intptr_t>(next->flat_source_) - reinterpret_cast<intptr_t>(flat_source_);
}

Status EcTask::execute(uint32_t part, uint32_t parts) {
    const size_t units = block_size_ / kBlockUnit;
    const size_t begin = parts == 1 ? 0 : units * part / parts * kBlockUnit;
    const size_t end = parts == 1 ? block_size_ : units * (part + 1) / parts * kBlockUnit;
    return static_cast<Ec&>(context()).with_task_memory(
        [&](TaskMemory& memory) { return execute_part(begin, end, memory); });
}

[[gnu::always_inline]] inline Status EcTask::execute_part(size_t begin, size_t end, TaskMemory& memory) const {
    if (flat_source_ == nullptr) [[unlikely]] {
        if (source_imported_ || destination_imported_) return execute_staged(begin, end, memory);
        execute_lists(begin, end, memory.workspace);
        return DOCA_SUCCESS;
    }
    uint8_t** slot = point_to_blocks(memory.workspace.slots, inputs(), flat_source_ + begin, block_size_);
    point_to_blocks(slot, outputs(), destination->tail() + begin, block_size_);
    run_plan(*plan_, memory.workspace, end - begin, distance_to_next_source());
    return DOCA_SUCCESS;
}

/// Keeps a cursor in each block, and multiplies the longest run that is contiguous in all of them.
[[gnu::noinline]] void EcTask::execute_lists(size_t begin, size_t end, Workspace& workspace) const {
    BufReader readers[kMaxBlocks];
    BufWriter writers[kFieldSize];
    const auto spread = [this](auto* cursors, size_t count, auto cursor) {
        for (size_t i = 0; i < count; ++i, cursor.advance(block_size_)) cursors[i] = cursor;
    };
    spread(readers, inputs(), BufReader(*source, begin));
    spread(writers, outputs(), BufWriter(*destination, begin));

    for (size_t run = 0; begin < end; begin += run) {
        const size_t done = std::exchange(run, end - begin);
        const auto gather = [&](auto* cursors, size_t count, auto* addresses) {
            for (size_t i = 0; i < count; ++i) {
                cursors[i].advance(done);
                addresses[i] = const_cast<uint8_t*>(cursors[i].address());
                run = std::min(run, cursors[i].contiguous());
            }
        };
        gather(readers, inputs(), workspace.slots);
        gather(writers, outputs(), workspace.slots + inputs());
        if (run == 0) return;  // The program shortened a list under an engine thread.
        run_plan(*plan_, workspace, run);
    }
}

/// Fetches a strip of every input, multiplies, and sends the outputs' strips. A single local buffer needs no
/// staging.
[[gnu::noinline]] Status EcTask::execute_staged(size_t begin, size_t end, TaskMemory& memory) const {
    const size_t staged_inputs = source_imported_ || source->next() != nullptr ? inputs() : 0;
    const size_t staged_outputs = destination_imported_ || destination->next() != nullptr ? outputs() : 0;
    const size_t widest = sizeof(memory.staging) / (staged_inputs + staged_outputs) / kBlockUnit * kBlockUnit;

    uint8_t** const slots = memory.workspace.slots;
    for (size_t width = 0; begin < end; begin += width) {
        width = std::min(widest, end - begin);
        uint8_t* const fetched = memory.staging;
        uint8_t* const made = fetched + staged_inputs * width;
        staged_inputs > 0 ? point_to_blocks(slots, inputs(), fetched, width)
                          : point_to_blocks(slots, inputs(), source->data() + begin, block_size_);
        staged_outputs > 0 ? point_to_blocks(slots + inputs(), outputs(), made, width)
                           : point_to_blocks(slots + inputs(), outputs(), destination->tail() + begin, block_size_);
        for (size_t i = 0; i < staged_inputs; ++i)
            SOFTDPU_TRY(read_bytes(BufReader(*source, i * block_size_ + begin), fetched + i * width, width));
        run_plan(*plan_, memory.workspace, width);
        for (size_t i = 0; i < staged_outputs; ++i)
            SOFTDPU_TRY(write_bytes(BufWriter(*destination, i * block_size_ + begin), made + i * width, width));
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::ec
