// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/plan/schedule.hpp"

#include <algorithm>

namespace softdpu::ec {
namespace {

constexpr size_t kPrefetchDistance = 768;
static_assert(kPrefetchDistance + kCacheLine <= kMinScheduledLength);
/// A multiple of every loop's window.
constexpr size_t kStripUnit = 256;
constexpr size_t kMaxScratchStrip = 4096;
alignas(kCacheLine) constexpr uint8_t kZeros[kMaxScratchStrip] = {};

size_t bytes_to_line(const uint8_t* block) { return -reinterpret_cast<uintptr_t>(block) % kCacheLine; }
size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

/// One run of a plan.
class Schedule {
public:
    Schedule(const Plan& plan, Workspace& workspace, size_t length)
        : plan_(plan),
          slots_(workspace.slots),
          blocks_(plan.inputs() + plan.outputs()),
          length_(length),
          strip_(plan.longest_strip()) {
        if (length >= kMinScheduledLength) consult(workspace.cache);
        if (plan.scratch_strips() > 0) lay_out_scratch(workspace);
    }

    void run(ptrdiff_t to_next_inputs) {
        // Blocks are usually misaligned all alike, so that one short strip aligns them all.
        const uint8_t* const to_align = slots_[stores_ == Stores::kStreaming ? plan_.inputs() : 0];
        if (length_ >= kMinScheduledLength) run_until(bytes_to_line(to_align), 0, Stores::kPlain);

        if (prefetches_) {
            const size_t distance = plan_.uses_fft() ? strip_ : kPrefetchDistance;
            if (starts_cold_) prefetch_first_lines();
            // From here on, the bytes that come next are the first of the next run's blocks.
            const size_t turn = done_ + (length_ - done_ - distance) / kStripUnit * kStripUnit;
            run_until(turn, static_cast<ptrdiff_t>(distance), stores_);
            run_until(length_, to_next_inputs == 0 ? 0 : to_next_inputs - static_cast<ptrdiff_t>(turn), stores_);
        } else {
            run_until(length_, 0, stores_);
        }
        if (stores_ == Stores::kStreaming) plan_.kernel().finish_streaming();
    }

private:
    void consult(CacheModel& cache) {
        const std::span outputs(slots_ + plan_.inputs(), plan_.outputs());
        const bool in_place = plan_.inputs() > outputs.size() && outputs[0] == slots_[plan_.inputs() - outputs.size()];
        const auto guess = cache.visit(slots_[0], outputs[0], (in_place ? plan_.inputs() : blocks_) * length_);

        // From the shared cache, the hardware alone keeps up with a few blocks at a time, as in an update, and with the
        // FFT's slower pace.
        if (plan_.uses_fft()) {
            prefetches_ = guess.inputs == Residence::kMemory;
        } else if (cache.traits().passes_prefetch) {
            starts_cold_ = guess.inputs == Residence::kMemory;
            prefetches_ = starts_cold_ || (guess.inputs == Residence::kSharedCache && plan_.begin()->step.columns > 8);
        }
        if (guess.outputs != Residence::kMemory || in_place) return;
        const auto aligned_alike = [&](const uint8_t* block) {
            return bytes_to_line(block) == bytes_to_line(outputs[0]);
        };
        const bool streams = plan_.kernel().finish_streaming != nullptr && cache.traits().streaming_is_faster &&
                             std::ranges::all_of(outputs, aligned_alike);
        stores_ = streams ? Stores::kStreaming : Stores::kPrefetched;
    }

    /// A line between the strips keeps them out of each other's cache sets.
    void lay_out_scratch(Workspace& workspace) {
        const size_t count = plan_.scratch_strips();
        const size_t fits = Workspace::kScratchBytes / count - kCacheLine;
        const size_t unit = fits < kStripUnit ? kCacheLine : kStripUnit;
        strip_ = std::min({plan_.longest_strip(), kMaxScratchStrip, fits / unit * unit});
        slots_[blocks_] = const_cast<uint8_t*>(kZeros);
        for (size_t i = 0; i < count; ++i) slots_[blocks_ + 1 + i] = workspace.scratch + i * (strip_ + kCacheLine);
    }

    /// Those that the first step will not prefetch itself.
    void prefetch_first_lines() const {
        for (size_t offset = 0; offset < kPrefetchDistance; offset += kCacheLine) {
            for (const uint8_t* block : std::span(slots_, std::min(plan_.inputs(), kMaxColumns)))
                __builtin_prefetch(block + offset);
        }
    }

    void run_until(size_t end, ptrdiff_t prefetch_distance, Stores stores) {
        while (done_ < end) {
            const size_t width = std::min(strip_, end - done_);
            if (plan_.uses_fft()) {
                run_fft_strip(width, prefetch_distance, stores);
            } else {
                run_strip(width, prefetch_distance, stores);
            }
            done_ += width;
            if (done_ == length_) return;
            for (uint8_t*& block : std::span(slots_, blocks_)) block += width;
        }
    }

    void run_strip(size_t width, ptrdiff_t prefetch_distance, Stores stores) const {
        for (const PlannedStep* step = plan_.begin(); step != plan_.end(); step = step->next()) {
            step->loop(step->step, slots_, width,
                       {step->reads_new_inputs ? prefetch_distance : 0, step->writes_outputs ? stores : Stores::kPlain},
                       nullptr);
        }
    }

    /// Most of these steps read no input, so all share the prefetching, each in proportion to its time.
    void run_fft_strip(size_t width, ptrdiff_t prefetch_distance, Stores stores) const {
        constexpr unsigned kFractionBits = 8;
        Lookahead lookahead{slots_, slots_ + plan_.inputs(), prefetch_distance, width};
        const size_t pace_per_cost =
            (plan_.inputs() * Lookahead::kCreditPerLine / kCacheLine << kFractionBits) / plan_.cost() + 1;
        for (const PlannedStep* step = plan_.begin(); step != plan_.end(); step = step->next()) {
            lookahead.pace = (step->cost * pace_per_cost >> kFractionBits) + 1;
            step->loop(step->step, slots_, step->lanes == 1 ? width : step->lanes * round_up(width, kCacheLine),
                       {0, step->writes_outputs ? stores : Stores::kPlain},
                       prefetch_distance != 0 ? &lookahead : nullptr);
        }
    }

    const Plan& plan_;
    uint8_t** slots_;
    size_t blocks_;
    size_t length_;
    size_t strip_;
    size_t done_ = 0;
    bool prefetches_ = false;
    bool starts_cold_ = false;
    Stores stores_ = Stores::kPlain;
};

}  // namespace

[[gnu::flatten]] void run_in_strips(const Plan& plan, Workspace& workspace, size_t length, ptrdiff_t to_next_inputs) {
    Schedule(plan, workspace, length).run(to_next_inputs);
}

}  // namespace softdpu::ec
