// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/plan/planner.hpp"

#include <algorithm>

#include "libs/ec/plan/cauchy.hpp"
#include "libs/ec/plan/passes.hpp"

namespace softdpu::ec {
namespace {

uint8_t narrow(size_t index) { return static_cast<uint8_t>(index); }

/// The first `count` inputs, with their positions as indices.
ShortList<Column> inputs_in_order(size_t count) {
    ShortList<Column> columns;
    for (size_t c = 0; c < count; ++c) columns.push_back({PlanBuilder::input(c), narrow(c)});
    return columns;
}

ShortList<Row> outputs_in_order(const PlanBuilder& builder, size_t count) {
    ShortList<Row> rows;
    for (size_t r = 0; r < count; ++r) rows.push_back({builder.output(r), kNoSlot, narrow(r)});
    return rows;
}

/// Makes the outputs the parities of `data`, whose indices are block numbers, plus the inputs from `old_parities` on.
void add_parities(PlanBuilder& builder, const Code& code, std::span<const Column> data, Slot old_parities = kNoSlot) {
    ShortList<Row> rows;
    for (size_t r = 0; r < code.m(); ++r) {
        const Slot addend = old_parities == kNoSlot ? kNoSlot : static_cast<Slot>(old_parities + r);
        rows.push_back({builder.output(r), addend, narrow(code.is_cauchy() ? code.k() + r : r)});
    }
    if (code.is_cauchy()) {
        add_cauchy_product(builder, cheapest_cauchy_method(builder.kernel(), rows, data).fft_levels, rows, data);
    } else {
        add_passes(builder, Entries::row_major(code.coefficients().values.data(), code.k()), rows, data);
    }
}

void add_update_of_one_block(PlanBuilder& builder, const Code& code, size_t block) {
    const size_t m = code.m();
    for (size_t done = 0, steps = (m + kMaxRows - 1) / kMaxRows; steps > 0; --steps) {
        const size_t rows = (m - done + steps - 1) / steps;
        Step step{};
        step.columns = 2;
        step.in[0] = PlanBuilder::input(0);
        step.in[1] = PlanBuilder::input(1);
        step.row_mask = narrow((1U << rows) - 1);
        step.adds = true;
        uint8_t coefficients[kMaxRows];
        for (size_t r = 0; r < rows; ++r, ++done) {
            step.addends[r] = PlanBuilder::input(2 + done);
            step.out[r] = builder.output(done);
            coefficients[r] = code.coefficients().at(done, block);
        }
        builder.append(builder.kernel().update[rows], step, {coefficients, rows},
                       rows * (builder.kernel().costs.product + kLoadCost + kStoreCost));
    }
}

/// The recovery of a Cauchy code, whose matrix has a closed form. Its points are the numbers of the blocks.
///
/// Let w(x) be the product of (x ^ l) over the lost data l, divided by the product of (x ^ y) over the parities y that
/// stand in for them, each without a factor that is zero. Then survivor s contributes w(s) / (w(t) * (t ^ s)) of itself
/// to the missing block t. That is the partial fraction expansion of w(z) times the sum of d(i) / (z ^ i).
class CauchyRecovery {
public:
    CauchyRecovery(size_t k, std::span<const uint32_t> missing)
        : missing_(missing), lost_data_(missing.first(std::ranges::lower_bound(missing, k) - missing.begin())) {
        for (size_t block = 0, next = 0; survivors_.size() < k; ++block) {
            if (next < missing.size() && missing[next] == block) {
                ++next;
            } else {
                survivors_.push_back({PlanBuilder::input(survivors_.size()), narrow(block)});
            }
        }
    }

    void add_to(PlanBuilder& builder) const {
        const ShortList<Row> outputs = outputs_in_order(builder, missing_.size());
        if (missing_.size() > 4 && try_syndromes(builder, outputs)) return;
        add_solution(builder, outputs, survivors_);
    }

private:
    std::span<const Column> kept_data() const {
        return std::span(survivors_).first(survivors_.size() - lost_data_.size());
    }
    std::span<const Column> parities() const { return std::span(survivors_).last(lost_data_.size()); }

    unsigned log_of_weight(size_t point) const {
        unsigned sum = 0;
        const auto stand_ins = parities();
        for (size_t i = 0; i < lost_data_.size(); ++i) {
            sum += gf_log(narrow(point ^ lost_data_[i])) + kGroupOrder - gf_log(narrow(point ^ stand_ins[i].index));
        }
        return sum % kGroupOrder;
    }

    /// Adds to the outputs the contributions of `sources`, whose indices are points.
    void add_solution(PlanBuilder& builder, std::span<const Row> outputs, std::span<const Column> sources) const {
        ShortList<Column> columns;
        ShortList<uint8_t> weights;
        for (const Column& source : sources) {
            columns.push_back({source.slot, narrow(columns.size())});
            weights.push_back(narrow(log_of_weight(source.index)));
        }
        std::array<uint8_t, kFieldSize * kFieldSize / 4> entries;
        uint8_t* entry = entries.data();
        for (const uint32_t target : missing_) {
            const unsigned divisor = log_of_weight(target);
            for (size_t c = 0; c < sources.size(); ++c) {
                const unsigned log = weights[c] + 2 * kGroupOrder - divisor - gf_log(narrow(target ^ sources[c].index));
                *entry++ = gf_exp(log >= 2 * kGroupOrder ? log - kGroupOrder : log);
            }
        }
        add_passes(builder, Entries::row_major(entries.data(), std::max<size_t>(sources.size(), 1)), outputs, columns);
    }

    /// Encodes the kept data and subtracts that from the parities. What is left are the syndromes: the parities of the
    /// lost data alone. Only they need a matrix without structure. Returns false if that is no cheaper.
    bool try_syndromes(PlanBuilder& builder, std::span<const Row> outputs) const {
        const Kernel& kernel = builder.kernel();
        std::array<Row, kFieldSize> encoded;
        size_t count = 0;
        for (const Column& parity : parities()) encoded[count++] = {kNoSlot, parity.slot, parity.index};
        for (const uint32_t parity : missing_.subspan(lost_data_.size())) {
            encoded[count++] = {kNoSlot, kNoSlot, narrow(parity)};
        }
        const std::span rows(encoded.data(), count);
        std::ranges::sort(rows, {}, &Row::index);

        const CauchyMethod method = cheapest_cauchy_method(kernel, rows, kept_data());
        const size_t solving = lost_data_.empty() ? 0 : cost_of_passes(kernel, false, outputs, parities());
        if (method.cost + solving >= cost_of_passes(kernel, false, outputs, survivors_)) return false;

        if (lost_data_.empty()) {
            for (size_t r = 0; r < count; ++r) rows[r].slot = outputs[r].slot;
            add_cauchy_product(builder, method.fft_levels, rows, kept_data());
            return true;
        }
        ShortList<Column> syndromes;
        ShortList<Row> totals;
        for (const Row& output : outputs.first(lost_data_.size())) totals.push_back(output);
        for (Row& row : rows) {
            row.slot = builder.scratch(1);
            if (row.addend != kNoSlot) {
                syndromes.push_back({row.slot, row.index});
            } else {
                totals.push_back({outputs[totals.size()].slot, row.slot, narrow(totals.size())});
            }
        }
        add_cauchy_product(builder, method.fft_levels, rows, kept_data());
        add_solution(builder, totals, syndromes);
        return true;
    }

    std::span<const uint32_t> missing_;
    std::span<const uint32_t> lost_data_;
    ShortList<Column> survivors_;
};

}  // namespace

Plan plan_encoding(const Kernel& kernel, const Code& code) {
    PlanBuilder builder(kernel, code.k(), code.m());
    add_parities(builder, code, inputs_in_order(code.k()));
    return std::move(builder).finish();
}

Plan plan_partial_encoding(const Kernel& kernel, const Code& code, std::span<const uint32_t> changed) {
    PlanBuilder builder(kernel, changed.size(), code.m());
    ShortList<Column> data;
    for (const uint32_t block : changed) data.push_back({PlanBuilder::input(data.size()), narrow(block)});
    add_parities(builder, code, data);
    return std::move(builder).finish();
}

Plan plan_update(const Kernel& kernel, const Code& code, std::span<const uint32_t> changed) {
    PlanBuilder builder(kernel, 2 * changed.size() + code.m(), code.m());
    if (changed.size() == 1 && kernel.update[1] != nullptr) {
        add_update_of_one_block(builder, code, changed[0]);
        return std::move(builder).finish();
    }
    static constexpr uint8_t kOne = 1;
    ShortList<Column> differences;
    for (const uint32_t block : changed) {
        const size_t old = 2 * differences.size();
        const Row difference{builder.scratch(1), PlanBuilder::input(old), 0};
        const Column updated{PlanBuilder::input(old + 1), 0};
        add_passes(builder, Entries::row_major(&kOne, 1), {&difference, 1}, {&updated, 1});
        differences.push_back({difference.slot, narrow(block)});
    }
    add_parities(builder, code, differences, PlanBuilder::input(2 * changed.size()));
    return std::move(builder).finish();
}

std::optional<Plan> plan_recovery(const Kernel& kernel, const Code& code, std::span<const uint32_t> missing) {
    PlanBuilder builder(kernel, code.k(), missing.size());
    if (code.is_cauchy()) {
        CauchyRecovery(code.k(), missing).add_to(builder);
    } else if (const auto solved = recovery(code.coefficients(), missing)) {
        add_passes(builder, Entries::row_major(solved->values.data(), code.k()),
                   outputs_in_order(builder, missing.size()), inputs_in_order(code.k()));
    } else {
        return std::nullopt;
    }
    return std::move(builder).finish();
}

}  // namespace softdpu::ec
