// SPDX-License-Identifier: Apache-2.0
#include "ec/task.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/buf_cursor.hpp"
#include "core/context.hpp"

namespace softdpu::ec {
namespace {

constexpr size_t kBlockUnit = 64;

/// A smaller part takes no longer than handing it to another thread.
constexpr size_t kMinPartBytes = 256 << 10;
constexpr size_t kMinPartLength = 4096;

bool overlap(const uint8_t* a, size_t a_size, const uint8_t* b, size_t b_size) {
    return std::less{}(a, b + b_size) && std::less{}(b, a + a_size);
}

}  // namespace

Status EcTask::validate() {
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
    if (room < output_length_) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the destination has room for {} bytes after its data; {} blocks of {} bytes need {}", room,
                    outputs_, block_size_, output_length_);
    }
    return check_overlap(length);
}

Status EcTask::check_overlap(size_t source_length) const {
    const Reader input(*source);
    const Writer output(*destination);
    const uint8_t* lowest = input.address();
    const uint8_t* highest = lowest;
    input.each_piece(source_length, [&](const uint8_t* in, size_t size, size_t /*offset*/) {
        lowest = std::min(lowest, in, std::less{});
        highest = std::max(highest, in + size, std::less{});
        return true;
    });
    const size_t old_parities = source_length - output_length_;
    const bool apart = output.each_piece(output_length_, [&](const uint8_t* out, size_t out_size, size_t out_offset) {
        const auto misses_output = [&](const uint8_t* other, size_t size, size_t /*offset*/) {
            return !overlap(out, out_size, other, size);
        };
        const auto misses_input = [&](const uint8_t* in, size_t size, size_t offset) {
            const auto shift = reinterpret_cast<uintptr_t>(out) - reinterpret_cast<uintptr_t>(in);
            const bool in_place = is_update() && offset + shift == old_parities + out_offset;
            return in_place || !overlap(out, out_size, in, size);
        };
        return output.each_piece(out_offset, misses_output) &&
               (!overlap(out, out_size, lowest, static_cast<size_t>(highest - lowest)) ||
                input.each_piece(source_length, misses_input));
    });
    if (apart) return DOCA_SUCCESS;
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
    Reader readers[kMaxInputs];
    Writer writers[kMaxOutputs];
    const auto spread = [this](auto* cursors, size_t count, auto cursor) {
        for (size_t i = 0; i < count; ++i, cursor.advance(block_size_)) cursors[i] = cursor;
    };
    spread(readers, inputs_, Reader(*source, begin));
    spread(writers, outputs_, Writer(*destination, begin));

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

}  // namespace softdpu::ec
