// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/plan/plan_builder.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <new>

namespace softdpu::ec {

Slot PlanBuilder::scratch(size_t count) {
    const auto first = static_cast<Slot>(zeros() + 1 + plan_.scratch_strips_);
    plan_.scratch_strips_ += count;
    assert(plan_.scratch_strips_ <= kMaxScratchStrips);
    return first;
}

void PlanBuilder::set_addends(Step& step, std::span<const Row> rows) const {
    step.adds = std::ranges::any_of(rows, [](const Row& row) { return row.addend != kNoSlot; });
    for (size_t r = 0; step.adds && r < rows.size(); ++r) {
        step.addends[r] = rows[r].addend == kNoSlot ? zeros() : rows[r].addend;
    }
}

void PlanBuilder::append(Loop loop, const Step& step, std::span<const uint8_t> coefficients, size_t cost,
                         size_t lanes) {
    bool reads_new_inputs = false;
    const auto read = [&](Slot slot) {
        if (slot >= plan_.inputs() || inputs_read_[slot]) return;
        inputs_read_[slot] = reads_new_inputs = true;
    };
    std::for_each_n(step.in, step.columns, read);
    for (size_t r = 0; step.adds && r < kMaxFftSize; ++r) {
        if ((step.row_mask >> r & 1U) != 0) read(step.addends[r]);
    }

    constexpr size_t kGranule = sizeof(Plan::Granule);
    const FactorFormat format = kernel().format;
    const size_t granules = (sizeof(PlannedStep) + coefficients.size() * format.size + kGranule - 1) / kGranule;
    const size_t offset = plan_.steps_.size();
    plan_.steps_.resize(offset + granules);
    auto* const planned = new (&plan_.steps_[offset]) PlannedStep{
        .loop = loop,
        .size = static_cast<uint32_t>(granules * kGranule),
        .cost = static_cast<uint32_t>(cost),
        .lanes = static_cast<uint8_t>(lanes),
        .reads_new_inputs = reads_new_inputs,
        .writes_outputs = step.out[std::countr_zero(step.row_mask)] < zeros(),
        .step = step,
    };
    format.encode(coefficients, reinterpret_cast<uint8_t*>(planned + 1));
    ++plan_.step_count_;
    plan_.cost_ += cost * lanes;
    plan_.uses_fft_ = plan_.uses_fft_ || lanes > 1;
}

}  // namespace softdpu::ec
