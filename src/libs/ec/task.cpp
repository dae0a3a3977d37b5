// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/task.hpp"

#include <algorithm>
#include <bit>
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

}  // namespace

Status EcTask::on_submit() {
    submitted_layout_.reset();
    // Tasks that are still in flight may yet fill an empty source, or have filled the destination.
    const TaskQueue& queue = context().tasks();
    const bool depends = (source != nullptr && source->data_length() == 0 && queue.in_flight() > 0) ||
                         (destination != nullptr && queue.has_unreported_output(*destination));
    if (!depends) {
        SOFTDPU_TRY(check());
        submitted_layout_ = layout_fingerprint();
    }
    if (matrix != nullptr) matrix->add_task();
    return DOCA_SUCCESS;
}

/// A hash of the operands' addresses and lengths. While it is unchanged, the check made at submit still holds.
inline uint64_t EcTask::layout_fingerprint() const {
    uint64_t hash = 0;
    const auto mix = [&](const uint8_t* start, size_t length) {
        hash = (std::rotl(hash, 29) + reinterpret_cast<uintptr_t>(start)) * 0x9E3779B97F4A7C15 + length;
    };
    for (const Buf* buf = source; buf != nullptr; buf = buf->next()) mix(buf->data(), buf->data_length());
    for (const Buf* buf = destination; buf != nullptr; buf = buf->next()) mix(buf->tail(), buf->room());
    return hash;
}

Status EcTask::validate() {
    if (!in_flight() || !submitted_layout_ || *submitted_layout_ != layout_fingerprint()) {
        submitted_layout_.reset();
        return check_layout();
    }
    output_length_ = outputs_ * block_size_;
    return DOCA_SUCCESS;
}

[[gnu::noinline]] Status EcTask::check_layout() {
    if (matrix == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "the matrix is null");
    if (purpose_) SOFTDPU_TRY(matrix->check_purpose(*purpose_));
    size_t length = 0;
    size_t room = 0;
    SOFTDPU_TRY(check_source(length));
    SOFTDPU_TRY(check_destination(room));

    outputs_ = matrix->coefficients().rows;
    inputs_ = is_update() ? 2 * matrix->coefficients().columns + outputs_ : matrix->coefficients().columns;
    block_size_ = length / inputs_;
    if (length == 0 || block_size_ * inputs_ != length || block_size_ % kBlockUnit != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the source has {} bytes of data; it must be {} equal blocks, each a positive multiple of {} bytes",
                    length, inputs_, kBlockUnit);
    }
    SOFTDPU_TRY(context().device().check_limit(Cap::kEcMaxBlockSize, "the block size", block_size_));
    output_length_ = outputs_ * block_size_;
    if (source->next() != nullptr) SOFTDPU_TRY(check_source_list(room));
    if (room < output_length_) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the destination has room for {} bytes after its data; {} blocks of {} bytes need {}", room,
                    outputs_, block_size_, output_length_);
    }
    if (destination->next() != nullptr) SOFTDPU_TRY(check_destination_list());
    source_imported_ = has_import(source);
    destination_imported_ = has_import(destination);
    return trivially_disjoint(*source, length, *destination, output_length_) ? DOCA_SUCCESS : check_overlap(length);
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
    if (count == inputs_ && odd != nullptr) {
        return fail(
            DOCA_ERROR_INVALID_VALUE,
            "the source has a buffer for each of its {} blocks, but block {} has {} bytes and the first has {}; "
            "pad them to one size",
            count, index, odd->data_length(), first);
    }
    const bool even = odd == nullptr || (odd->next() == nullptr && odd->data_length() < first);
    if (count < inputs_ && even && first % kBlockUnit == 0 && first % block_size_ != 0 && room >= outputs_ * first) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the source has {} buffers of {} bytes, and the destination has room for blocks of that size; the "
                    "matrix takes {} blocks",
                    count, first, inputs_);
    }
    return DOCA_SUCCESS;
}

[[gnu::noinline]] Status EcTask::check_destination_list() const {
    if (destination->list_length() != outputs_) return DOCA_SUCCESS;
    for (const Buf* buf = destination; buf->next() != nullptr; buf = buf->next()) {
        if (buf->room() == block_size_) continue;
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the destination has a buffer for each of its {} blocks, but one has room for {} bytes and the "
                    "source's blocks have {}",
                    outputs_, buf->room(), block_size_);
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
        std::min((inputs_ + outputs_) * block_size_ / kMinPartBytes, block_size_ / kMinPartLength);
    return static_cast<uint32_t>(std::clamp<size_t>(worthwhile, 1, threads));
}

void EcTask::multiply(const uint8_t* const* inputs, uint8_t* const* outputs, size_t length) const {
    const auto run = is_update() ? matrix->kernel().update : matrix->kernel().multiply;
    run(matrix->table(), outputs_, matrix->coefficients().columns, inputs, outputs, length);
}

Status EcTask::execute(uint32_t part, uint32_t parts) {
    const size_t units = block_size_ / kBlockUnit;
    const size_t begin = parts == 1 ? 0 : units * part / parts * kBlockUnit;
    const size_t end = parts == 1 ? block_size_ : units * (part + 1) / parts * kBlockUnit;
    if (source_imported_ || destination_imported_) [[unlikely]]
        return execute_staged(begin, end);
    if (source->next() != nullptr || destination->next() != nullptr) {
        execute_lists(begin, end);
        return DOCA_SUCCESS;
    }
    const uint8_t* inputs[kMaxInputs];
    uint8_t* outputs[kMaxOutputs];
    for (size_t i = 0; i < inputs_; ++i) inputs[i] = source->data() + i * block_size_ + begin;
    for (size_t i = 0; i < outputs_; ++i) outputs[i] = destination->tail() + i * block_size_ + begin;
    multiply(inputs, outputs, end - begin);
    return DOCA_SUCCESS;
}

/// Keeps a cursor in each block, and multiplies the longest run that is contiguous in all of them.
void EcTask::execute_lists(size_t begin, size_t end) const {
    BufReader readers[kMaxInputs];
    BufWriter writers[kMaxOutputs];
    const auto spread = [this](auto* cursors, size_t count, auto cursor) {
        for (size_t i = 0; i < count; ++i, cursor.advance(block_size_)) cursors[i] = cursor;
    };
    spread(readers, inputs_, BufReader(*source, begin));
    spread(writers, outputs_, BufWriter(*destination, begin));

    const uint8_t* inputs[kMaxInputs];
    uint8_t* outputs[kMaxOutputs];
    for (size_t run = 0; begin < end; begin += run) {
        const size_t done = std::exchange(run, end - begin);
        const auto gather = [&](auto* cursors, size_t count, auto* addresses) {
            for (size_t i = 0; i < count; ++i) {
                cursors[i].advance(done);
                addresses[i] = cursors[i].address();
                run = std::min(run, cursors[i].contiguous());
            }
        };
        gather(readers, inputs_, inputs);
        gather(writers, outputs_, outputs);
        if (run == 0) return;  // The program shortened a list under an engine thread.
        multiply(inputs, outputs, run);
    }
}

/// Fetches a strip of every input, multiplies, and sends the outputs' strips. A single local buffer needs no
/// staging.
[[gnu::noinline]] Status EcTask::execute_staged(size_t begin, size_t end) const {
    const auto stage = static_cast<Ec&>(context()).stages.acquire();
    if (stage == nullptr) return fail(DOCA_ERROR_NO_MEMORY, "there is no memory to stage the imported blocks");
    const size_t staged_inputs = source_imported_ || source->next() != nullptr ? inputs_ : 0;
    const size_t staged_outputs = destination_imported_ || destination->next() != nullptr ? outputs_ : 0;
    const size_t widest = sizeof(stage->bytes) / (staged_inputs + staged_outputs) / kBlockUnit * kBlockUnit;

    const uint8_t* inputs[kMaxInputs];
    uint8_t* outputs[kMaxOutputs];
    for (size_t width = 0; begin < end; begin += width) {
        width = std::min(widest, end - begin);
        uint8_t* const fetched = stage->bytes;
        uint8_t* const made = fetched + staged_inputs * width;
        for (size_t i = 0; i < inputs_; ++i)
            inputs[i] = staged_inputs > 0 ? fetched + i * width : source->data() + i * block_size_ + begin;
        for (size_t i = 0; i < outputs_; ++i)
            outputs[i] = staged_outputs > 0 ? made + i * width : destination->tail() + i * block_size_ + begin;
        // Whole blocks lie end to end on both sides, and so cross in one transfer.
        const size_t read_at_once = width == block_size_ ? inputs_ : 1;
        const size_t written_at_once = width == block_size_ ? outputs_ : 1;
        for (size_t i = 0; i < staged_inputs; i += read_at_once)
            SOFTDPU_TRY(
                read_bytes(BufReader(*source, i * block_size_ + begin), fetched + i * width, read_at_once * width));
        multiply(inputs, outputs, width);
        for (size_t i = 0; i < staged_outputs; i += written_at_once)
            SOFTDPU_TRY(
                write_bytes(BufWriter(*destination, i * block_size_ + begin), outputs[i], written_at_once * width));
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::ec
