// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/data.hpp"

#include <algorithm>
#include <cstring>

#include "services/urom/mpi/offload/errors.hpp"

namespace softdpu::urom::mpi {
namespace {

/// With a constant `kLength`, each block is one load and one store.
template <size_t kLength = 0>
void copy_blocks(uintptr_t to, int64_t to_stride, uintptr_t from, int64_t from_stride, const Run& run) {
    for (int64_t block = 0; block < run.count; ++block, to += to_stride, from += from_stride)
        std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), kLength != 0 ? kLength : run.length);
}

void copy_run(const Run& run, uintptr_t item, uintptr_t packed, bool packs) {
    const auto copy = run.length == 4 ? copy_blocks<4> : run.length == 8 ? copy_blocks<8> : copy_blocks<>;
    packs ? copy(packed, run.length, item + run.offset, run.stride, run)
          : copy(item + run.offset, run.stride, packed, run.length, run);
}

}  // namespace

Data::Data(const void* buffer, std::vector<Piece> pieces, MPI_Datatype type)
    : buffer_(reinterpret_cast<uintptr_t>(buffer)), pieces_(std::move(pieces)), layout_(Layout::of(type)) {
    const bool is_contiguous =
        std::ranges::all_of(pieces_, [this](const Piece& piece) { return layout_->is_contiguous(piece.count); });
    for (const Piece& piece : pieces_) {
        if (piece.count < 0) throw MpiFailure{MPI_ERR_COUNT, "a count is " + std::to_string(piece.count)};
        parts_.push_back({is_contiguous ? piece.displacement * layout_->extent : static_cast<int64_t>(bytes_),
                          static_cast<uint64_t>(piece.count * layout_->size)});
        bytes_ += parts_.back().length;
    }
    if (is_contiguous) {
        start_ = reinterpret_cast<uint8_t*>(buffer_ + (layout_->runs.empty() ? 0 : layout_->runs[0].offset));
    } else {
        copy_ = std::make_unique_for_overwrite<uint8_t[]>(bytes_);
        start_ = copy_.get();
    }
}

void Data::take_snapshot() {
    if (copy_ != nullptr || bytes_ == 0 || start_ == nullptr) return;
    copy_ = std::make_unique_for_overwrite<uint8_t[]>(bytes_);
    start_ = static_cast<uint8_t*>(std::memcpy(copy_.get(), start_, bytes_));
}

void Data::copy(bool packs) const {
    if (copy_ == nullptr) return;
    auto packed = reinterpret_cast<uintptr_t>(start_);
    const std::vector<Run>& runs = layout_->runs;
    for (const Piece& piece : pieces_) {
        uintptr_t item = buffer_ + piece.displacement * layout_->extent;
        if (runs.size() == 1 && runs[0].count == 1) {
            copy_run({runs[0].offset, runs[0].length, piece.count, layout_->extent}, item, packed, packs);
            packed += piece.count * layout_->size;
            continue;
        }
        for (int64_t index = 0; index < piece.count; ++index, item += layout_->extent) {
            for (const Run& run : runs) {
                copy_run(run, item, packed, packs);
                packed += run.count * run.length;
            }
        }
    }
}

}  // namespace softdpu::urom::mpi
