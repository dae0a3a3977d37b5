// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/cut.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace softdpu::flow {
namespace {

/// What a rule allows of one lane, within the bits that are fixed.
struct LaneRule {
    LaneRule(const Box& box, size_t lane, FixedBits fixed) {
        const LaneTests& tests = box.tests()[lane / kLanes];
        mask = tests.mask[lane % kLanes];
        low = high = tests.low[lane % kLanes];
        is_range = tests.span[lane % kLanes] != 0;
        if (!is_range) return;
        const uint32_t open = 0xFFFFU >> std::countl_one(fixed.mask);
        const uint32_t least = fixed.value & ~open;
        high = std::min<uint32_t>(low + tests.span[lane % kLanes], least | open);
        low = std::max(low, least);
        if (high - low == open) mask = 0;
    }

    Cells cells(uint32_t shift, uint32_t cut_mask) const {
        const uint32_t tested = mask >> shift & cut_mask;
        const uint32_t free = is_range ? 0 : ~tested & cut_mask;
        const uint32_t count = is_range ? (high >> shift) - (low >> shift) + 1 : 1U << std::popcount(free);
        if (tested == 0 || count > std::min(Cut::kMostCopies, cut_mask + 1)) return {};
        return {count, low >> shift & tested, free, cut_mask};
    }

    uint32_t mask, low, high;
    bool is_range;
};

struct Outcome {
    /// Both a cell and the rest need further cuts, and are searched in time that grows slowly with their rules.
    float cost() const { return std::pow(in_cell, 0.4F) + std::pow(in_rest, 0.4F) + 0.05F * copies; }

    Cut cut;
    /// The rules in the cell of an average rule, since that is where packets go.
    float in_cell = 0;
    float in_rest = 0;
    float copies = 1;
};

Outcome try_cut(Cut cut, std::span<const LaneRule> rules, std::vector<uint32_t>& counts) {
    counts.assign(cut.size(), 0);
    uint64_t filed = 0;
    uint64_t squares = 0;
    size_t in_rest = 0;
    for (const LaneRule& rule : rules) {
        const Cells cells = rule.cells(cut.shift, cut.mask);
        in_rest += cells.count == 0 ? 1 : 0;
        filed += cells.count;
        cells.for_each([&](uint32_t cell) { squares += 2 * counts[cell]++ + 1; });
    }
    return {cut, static_cast<float>(squares) / static_cast<float>(std::max<uint64_t>(filed, 1)),
            static_cast<float>(in_rest), static_cast<float>(filed + in_rest) / static_cast<float>(rules.size())};
}

/// The cut of at most `width` unfixed bits that begins at bit `top` and goes down.
Cut cut_from(size_t lane, int top, int width, FixedBits fixed) {
    width = std::min({width, top + 1, std::countl_zero(static_cast<uint16_t>(fixed.mask << (15 - top)))});
    return {static_cast<uint16_t>(lane), static_cast<uint16_t>(top + 1 - width),
            static_cast<uint16_t>((1 << width) - 1)};
}

}  // namespace

Cells Cut::cells_of(const Box& box, FixedBits fixed) const { return LaneRule(box, lane, fixed).cells(shift, mask); }

std::optional<Cut> choose_cut(std::span<const Box* const> boxes, std::span<const FixedBits> fixed, float& copies) {
    const auto count = static_cast<float>(boxes.size());
    const int widest = std::min(static_cast<int>(std::bit_width(boxes.size())) + 1, 16);
    std::optional<Outcome> best;
    std::optional<Outcome> for_ranges;
    std::vector<LaneRule> rules;
    std::vector<uint32_t> counts;
    for (size_t lane = 0; lane < fixed.size(); ++lane) {
        rules.clear();
        uint32_t ones = 0;
        uint32_t zeros = 0;
        bool has_ranges = false;
        for (const Box* box : boxes) {
            const LaneRule& rule = rules.emplace_back(*box, lane, fixed[lane]);
            ones |= (rule.low | rule.high) & rule.mask;
            zeros |= ~(rule.low & rule.high) & rule.mask;
            has_ranges |= rule.is_range && rule.mask != 0;
        }
        const uint32_t varying = ones & zeros & ~uint32_t{fixed[lane].mask};
        if (varying == 0) continue;
        const int top = static_cast<int>(std::bit_width(varying)) - 1;
        const int bottom = std::countr_zero(varying);
        const auto consider = [&](int from, int width) {
            const Outcome outcome = try_cut(cut_from(lane, from, width, fixed[lane]), rules, counts);
            const bool helps = outcome.in_cell + outcome.in_rest <= 0.85F * count && outcome.copies <= copies;
            if (helps && (!best || outcome.cost() < best->cost())) best = outcome;
        };
        for (int width = std::min(widest, top + 1 - bottom); width > 0; width -= 3) consider(top, width);
        if (bottom + widest - 1 < top) consider(bottom + widest - 1, widest);
        if (best || !has_ranges || boxes.size() <= Cut::kMostCopies) continue;
        // Wide ranges that overlap defeat every cut. One by their top bits still helps, as in a segment tree: most
        // ranges then cover a cell wholly, and the first of those ends the search.
        const Outcome coarse = try_cut(
            cut_from(lane, std::max(top, 15 - std::countl_one(fixed[lane].mask)), 3, fixed[lane]), rules, counts);
        if (coarse.copies <= copies && coarse.in_rest <= count - Cut::kMostCopies &&
            (!for_ranges || coarse.in_rest < for_ranges->in_rest))
            for_ranges = coarse;
    }
    if (!best) best = for_ranges;
    if (!best) return {};
    copies /= best->copies;
    return best->cut;
}

}  // namespace softdpu::flow
