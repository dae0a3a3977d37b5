// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/kernels/schedule.hpp"

#include <algorithm>
#include <span>

#include "libs/ec/kernels/cache_model.hpp"

namespace softdpu::ec {
namespace {

// For shorter blocks, aligning them and consulting the cache model cost more than they save.
constexpr size_t kMinTunedLength = 1024;

// With several passes, all of them finish a strip of the blocks before any starts the next, so that only the first
// reads from memory. A strip is short when it is prefetched, to keep the requests evenly spread.
constexpr size_t kWarmStrip = 1024;
constexpr size_t kColdStrip = 256;
// With one column the passes share little, and each does best on long runs of its own rows.
constexpr size_t kSingleColumnStrip = 16384;

size_t bytes_to_line(const uint8_t* block) { return -reinterpret_cast<uintptr_t>(block) % kCacheLine; }

// Runs the passes of a plan over one call's blocks.
class PlanRunner {
public:
    PlanRunner(const Loops& loops, const void* table, size_t rows, size_t columns, const uint8_t* const* src,
               uint8_t* const* dst)
        : loops_(loops),
          table_(static_cast<const uint8_t*>(table)),
          passes_(reinterpret_cast<const Pass*>(table_ + sizeof(PlanHeader)),
                  static_cast<const PlanHeader*>(table)->pass_count),
          columns_(columns),
          src_(src, loops.update ? 2 * columns + rows : columns),
          dst_(dst, rows) {}

    void run(size_t length) const {
        if (length < kMinTunedLength || src_.empty() || dst_.empty()) {
            run_strip(0, length, false, Stores::kPlain);
            return;
        }
        const size_t blocks = src_.size() + (in_place() ? 0 : dst_.size());
        const ColdBlocks cold = guess_cold_blocks(src_[0], dst_[0], blocks * length);
        const Stores stores = cold.destinations ? stores_for_cold_memory() : Stores::kPlain;

        // Blocks are usually misaligned all alike, so that one short strip aligns them all.
        size_t begin = bytes_to_line(stores == Stores::kStreaming ? dst_[0] : src_[0]);
        if (begin != 0) {
            run_strip(0, begin, false, Stores::kPlain);
        }
        const size_t shared_strip = columns_ == 1 ? kSingleColumnStrip : cold.sources ? kColdStrip : kWarmStrip;
        const size_t strip = passes_.size() == 1 ? length : shared_strip;
        for (; begin < length; begin += strip) {
            run_strip(begin, std::min(begin + strip, length), cold.sources, stores);
        }
        if (stores == Stores::kStreaming) {
            loops_.finish_streaming();
        }
    }

private:
    [[nodiscard]] bool in_place() const { return loops_.update && dst_[0] == src_[2 * columns_]; }

    [[nodiscard]] Stores stores_for_cold_memory() const {
        if (in_place()) {
            return Stores::kPlain;  // The lines have just been read.
        }
        const auto aligned_alike = [&](const uint8_t* block) { return bytes_to_line(block) == bytes_to_line(dst_[0]); };
        const bool can_stream = loops_.finish_streaming != nullptr && streaming_stores_are_faster() &&
                                std::ranges::all_of(dst_, aligned_alike);
        return can_stream ? Stores::kStreaming : Stores::kPrefetched;
    }

    void run_strip(size_t begin, size_t end, bool prefetch, Stores stores) const {
        // The passes take turns to prefetch the next strip, so that memory is busy during all of them.
        size_t prefetch_begin = passes_.size() == 1 ? begin + kPrefetchDistance : end;
        const size_t pace = prefetch ? kFullPace / passes_.size() : 0;
        for (const Pass& pass : passes_) {
            loops_.by_shape[pass.shape]({
                .src = src_.data(),
                .parities = loops_.update ? &src_[2 * columns_ + pass.first_row] : nullptr,
                .dst = &dst_[pass.first_row],
                .order = reinterpret_cast<const uint16_t*>(table_ + pass.order_offset),
                .factors = table_ + pass.factors_offset,
                .tiled_columns = pass.tiled_columns,
                .columns = columns_,
                .begin = begin,
                .end = end,
                .prefetch_begin = prefetch_begin,
                .prefetch_pace = pace,
                .stores = stores,
            });
            prefetch_begin += (end - begin) * pace / kFullPace;
        }
    }

    const Loops& loops_;
    const uint8_t* table_;
    std::span<const Pass> passes_;
    size_t columns_;
    std::span<const uint8_t* const> src_;
    std::span<uint8_t* const> dst_;
};

}  // namespace

void run_plan(const Loops& loops, const void* table, size_t rows, size_t columns, const uint8_t* const* src,
              uint8_t* const* dst, size_t length) {
    PlanRunner(loops, table, rows, columns, src, dst).run(length);
}

}  // namespace softdpu::ec
