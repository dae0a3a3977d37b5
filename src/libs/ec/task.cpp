// SPDX-License-Identifier: Apache-2.0
// Checks the operands of erasure coding tasks.
#include "libs/ec/task.hpp"

#include <bit>

#include "runtime/core/memory/overlap.hpp"

namespace softdpu::ec {
namespace {

bool has_import(const Buf* buf) {
    while (buf != nullptr && buf->mmap().imported() == nullptr) buf = buf->next();
    return buf != nullptr;
}

/// The usual case of `check_overlap`, without a branch for each pair of buffers. False if in doubt.
bool plainly_disjoint(const Buf& source, const Buf& destination, size_t output_length) {
    constexpr size_t kMostPieces = 64;
    uintptr_t begins[kMostPieces];
    uintptr_t ends[kMostPieces];
    size_t count = 0;
    const auto hits_output = [&](const Extent& extent) {
        uintptr_t signs = 0;
        for (size_t i = 0; i < count; ++i) signs |= (extent.begin - ends[i]) & (begins[i] - extent.end);
        return static_cast<intptr_t>(signs) < 0;
    };
    const auto cannot_add = [&](const Extent& extent) {
        if (count == kMostPieces || hits_output(extent)) return true;
        begins[count] = extent.begin;
        ends[count++] = extent.end;
        return false;
    };
    return !any_extent<BufRegion::kRoom>(destination, output_length, cannot_add) &&
           !any_extent<BufRegion::kData>(source, SIZE_MAX, hits_output);
}

}  // namespace

Status EcTask::on_submit() {
    // Tasks that are still in flight may yet fill an empty source, or have filled the destination.
    const TaskQueue& queue = context().tasks();
    const bool depends = (source != nullptr && source->data_length() == 0 && queue.in_flight() > 0) ||
                         (destination != nullptr && queue.has_unreported_output(*destination));
    submitted_lists_.reset();
    if (!depends) {
        SOFTDPU_TRY(
            validate_at_submit([this] { return usually(is_plain_resubmission()) ? DOCA_SUCCESS : check_operands(); }));
        if (flat_source_ == nullptr) [[unlikely]]
            submitted_lists_ = list_fingerprint();
    }
    if (matrix != nullptr) matrix->count_task(context(), 1);
    return DOCA_SUCCESS;
}

/// A hash of the operands' addresses and lengths. While it is unchanged, the check made at submit still holds.
[[gnu::noinline]] uint64_t EcTask::list_fingerprint() const {
    uint64_t hash = 0;
    const auto mix = [&](const uint8_t* start, size_t length) {
        hash = (std::rotl(hash, 29) + reinterpret_cast<uintptr_t>(start)) * 0x9E3779B97F4A7C15 + length;
    };
    for (const Buf* buf = source; buf != nullptr; buf = buf->next()) mix(buf->data(), buf->data_length());
    for (const Buf* buf = destination; buf != nullptr; buf = buf->next()) mix(buf->tail(), buf->room());
    return hash;
}

[[gnu::noinline]] Status EcTask::validate() {
    if (in_flight() && submitted_lists_ && *submitted_lists_ == list_fingerprint()) {
        output_length_ = outputs() * block_size_;
        return DOCA_SUCCESS;
    }
    submitted_lists_.reset();
    return check_operands();
}

/// The fast path of `check_operands`: single, local buffers with blocks of the size that last passed.
[[gnu::always_inline]] inline bool EcTask::is_plain_resubmission() {
    if (seldom(matrix == nullptr) || seldom(source == nullptr) || seldom(destination == nullptr) ||
        !source->is_simple_local(device(), false) || !destination->is_simple_local(device(), true) ||
        seldom(purpose_ && matrix->purpose() != *purpose_)) {
        return false;
    }
    plan_ = is_update() ? &matrix->update() : &matrix->product();
    const size_t length = inputs() * block_size_;
    output_length_ = outputs() * block_size_;
    flat_source_ = source->data();
    return usually(source->data_length() == length) && usually(destination->room() >= output_length_) &&
           (usually(trivially_disjoint(*source, length, *destination, output_length_)) ||
            (is_update() && destination->tail() == source->data() + length - output_length_));
}

[[gnu::noinline]] Status EcTask::check_operands() {
    if (matrix == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "the matrix is null");
    if (purpose_) SOFTDPU_TRY(matrix->check_purpose(*purpose_));
    size_t length = 0;
    size_t room = 0;
    SOFTDPU_TRY(check_source(length));
    SOFTDPU_TRY(check_destination(room));

    plan_ = is_update() ? &matrix->update() : &matrix->product();
    const size_t block_size = length / inputs();
    if (length == 0 || block_size * inputs() != length || block_size % kBlockUnit != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the source has {} bytes of data; it must be {} equal blocks, each a positive multiple of {} bytes",
                    length, inputs(), kBlockUnit);
    }
    SOFTDPU_TRY(device().check_limit(Cap::kEcMaxBlockSize, "the block size", block_size));
    block_size_ = block_size;
    output_length_ = outputs() * block_size_;
    if (source->next() != nullptr) SOFTDPU_TRY(check_source_list(room));
    if (room < output_length_) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the destination has room for {} bytes after its data; {} blocks of {} bytes need {}", room,
                    outputs(), block_size_, output_length_);
    }
    if (destination->next() != nullptr) SOFTDPU_TRY(check_destination_list());
    source_imported_ = has_import(source);
    destination_imported_ = has_import(destination);
    const bool flat = source->is_last() && destination->is_last() && !source_imported_ && !destination_imported_;
    flat_source_ = flat ? source->data() : nullptr;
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
    if (plainly_disjoint(*source, *destination, output_length_)) return DOCA_SUCCESS;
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

}  // namespace softdpu::ec
