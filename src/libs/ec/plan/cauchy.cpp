// SPDX-License-Identifier: Apache-2.0
// Let V be the numbers below n = 2^r, a subspace of the field, and s(x) the product of (x ^ v) over V. That function is
// linear over GF(2), and so constant on each coset a + V. Let D be the product of V's members other than 0, and P the
// polynomial of degree below n that has the value d(i) at each point i of the coset. For y outside the coset,
// Lagrange's formula gives
//
//     the sum over the coset of d(i) / (i ^ y)  =  P(y) * D / s(y ^ a).
//
// So an inverse FFT turns each coset of data into a polynomial, a matrix that is n times smaller each way adds these up
// for each coset of parities, and a forward FFT evaluates each sum. The small matrix D / s(y ^ a) has tiles again.
// Three levels of FFT and two of tiles take as few products as five of FFT, and each part fits in registers.
#include "libs/ec/plan/cauchy.hpp"

#include <algorithm>

#include "libs/ec/plan/passes.hpp"

namespace softdpu::ec {
namespace {

using FieldTable = std::array<uint8_t, kFieldSize>;

constexpr uint8_t vanishing(size_t levels, size_t x) {
    uint8_t product = 1;
    for (size_t v = 0; v < size_t{1} << levels; ++v) product = gf_mul(product, static_cast<uint8_t>(x ^ v));
    return product;
}

/// D / s(z), by the number of levels. It is 0 within V; with no levels it is 1 / z.
constexpr auto kCosetEntries = [] {
    std::array<FieldTable, kMaxFftLevels + 1> tables{};
    uint8_t nonzero_members = 1;
    for (size_t levels = 0; levels < tables.size(); ++levels) {
        for (size_t z = 0; z < kFieldSize; ++z)
            tables[levels][z] = gf_mul(nonzero_members, gf_inv(vanishing(levels, z)));
        nonzero_members = gf_mul(nonzero_members, vanishing(levels, size_t{1} << levels));
    }
    return tables;
}();

/// The coefficient of the butterflies of a level, by the first point of their group.
constexpr auto kTwiddles = [] {
    std::array<FieldTable, kMaxFftLevels> tables{};
    for (size_t level = 0; level < tables.size(); ++level) {
        const uint8_t scale = gf_inv(vanishing(level, size_t{1} << level));
        for (size_t point = 0; point < kFieldSize; ++point)
            tables[level][point] = gf_mul(vanishing(level, point), scale);
    }
    return tables;
}();

/// The scratch strips for coefficients that are alive together. With more, they spill from the first-level cache;
/// with fewer, the sums are loaded and stored more often.
constexpr size_t kCoefficientStrips = 96;

/// A product with its points grouped into the cosets of one size.
class FftProduct {
public:
    FftProduct(size_t levels, std::span<const Row> rows, std::span<const Column> columns)
        : levels_(levels), size_(size_t{1} << levels), rows_(rows), columns_(columns) {
        for (const Row& row : rows) {
            if (is_new_coset(row_cosets_, row.index)) row_cosets_.push_back({kNoSlot, kNoSlot, coset_of(row.index)});
        }
        for (const Column& column : columns) {
            if (is_new_coset(column_cosets_, column.index)) column_cosets_.push_back({kNoSlot, coset_of(column.index)});
        }
    }

    size_t cost(const Kernel& kernel) const {
        size_t cost = (row_cosets_.size() + column_cosets_.size()) * cost_of_fft(kernel) +
                      size_ * cost_of_passes(kernel, true, row_cosets_, column_cosets_);
        for (const Row& coset : row_cosets_) {
            const auto neighbours = members(columns_, coset.index);
            if (!neighbours.empty()) cost += cost_of_passes(kernel, true, members(rows_, coset.index), neighbours);
        }
        return cost;
    }

    void add_to(PlanBuilder& builder) const {
        const size_t sum_strips = row_cosets_.size() * size_;
        const size_t room = (kCoefficientStrips - std::min(sum_strips, kCoefficientStrips)) / size_;
        const size_t batch = std::min(std::clamp<size_t>(room / 4 * 4, 4, kMaxColumns), column_cosets_.size());
        builder.share_strips();
        const Slot sums = builder.scratch(sum_strips);
        const Slot polynomials = builder.scratch(batch * size_);

        for (size_t done = 0; done < column_cosets_.size(); done += batch) {
            ShortList<Column> columns;
            for (size_t c = 0; c < std::min(batch, column_cosets_.size() - done); ++c) {
                columns.push_back({static_cast<Slot>(polynomials + c * size_), column_cosets_[done + c].index});
                add_inverse_fft(builder, columns[c]);
            }
            ShortList<Row> rows;
            for (const Row& coset : row_cosets_) {
                const auto sum = static_cast<Slot>(sums + rows.size() * size_);
                rows.push_back({sum, done == 0 ? kNoSlot : sum, coset.index});
            }
            add_passes(builder, Entries::dyadic(kCosetEntries[levels_]), rows, columns, size_);
        }
        for (size_t r = 0; r < row_cosets_.size(); ++r) {
            add_forward_fft(builder, {static_cast<Slot>(sums + r * size_), row_cosets_[r].index}, polynomials);
        }
    }

private:
    size_t cost_of_fft(const Kernel& kernel) const {
        const size_t butterfly = kernel.costs.product + kernel.costs.operand + 1;
        return size_ / 2 * levels_ * butterfly + size_ * (kLoadCost + kStoreCost);
    }

    uint8_t coset_of(uint8_t point) const { return static_cast<uint8_t>(point & ~(size_ - 1)); }

    bool is_new_coset(const auto& cosets, uint8_t point) const {
        return cosets.empty() || cosets[cosets.size() - 1].index != coset_of(point);
    }

    template <class Item>
    std::span<const Item> members(std::span<const Item> items, uint8_t coset) const {
        return std::ranges::equal_range(items, coset, {}, [this](const Item& item) { return coset_of(item.index); });
    }

    void add_fft(PlanBuilder& builder, Loop loop, const Step& step, uint8_t coset) const {
        ShortList<uint8_t> twiddles;
        for (size_t level = 0; level < levels_; ++level) {
            for (size_t i = 0; i < size_; i += size_t{2} << level) twiddles.push_back(kTwiddles[level][coset + i]);
        }
        builder.append(loop, step, twiddles, cost_of_fft(builder.kernel()));
    }

    void add_inverse_fft(PlanBuilder& builder, Column polynomial) const {
        Step step{};
        step.columns = static_cast<uint8_t>(size_);
        std::fill_n(step.in, size_, builder.zeros());
        for (const Column& column : members(columns_, polynomial.index)) step.in[column.index % size_] = column.slot;
        step.row_mask = 1;
        step.out[0] = polynomial.slot;
        add_fft(builder, builder.kernel().inverse_fft[levels_], step, polynomial.index);
    }

    /// The formula leaves out the data in the parities' own coset. That is multiplied directly, into `spare` strips.
    void add_forward_fft(PlanBuilder& builder, Column polynomial, Slot spare) const {
        const auto wanted = members(rows_, polynomial.index);
        const auto neighbours = members(columns_, polynomial.index);
        Step step{};
        step.columns = 1;
        step.in[0] = polynomial.slot;
        std::array<Row, kMaxFftSize> values{};
        values.fill({kNoSlot, kNoSlot, 0});
        ShortList<Row> direct;
        for (const Row& row : wanted) {
            const size_t i = row.index % size_;
            step.row_mask |= static_cast<uint8_t>(1U << i);
            step.out[i] = row.slot;
            values[i] = row;
            if (neighbours.empty()) continue;
            values[i].addend = static_cast<Slot>(spare + i);
            direct.push_back({values[i].addend, row.addend, row.index});
        }
        if (!direct.empty()) add_passes(builder, Entries::dyadic(kCosetEntries[0]), direct, neighbours);
        builder.set_addends(step, {values.data(), size_});
        add_fft(builder, builder.kernel().forward_fft[levels_], step, polynomial.index);
    }

    size_t levels_;
    size_t size_;
    std::span<const Row> rows_;
    std::span<const Column> columns_;
    ShortList<Row> row_cosets_;
    ShortList<Column> column_cosets_;
};

}  // namespace

CauchyMethod cheapest_cauchy_method(const Kernel& kernel, std::span<const Row> rows, std::span<const Column> columns) {
    CauchyMethod best{0, cost_of_passes(kernel, true, rows, columns)};
    // One pass, which keeps its sums in registers, is never beaten.
    if (rows.size() <= 4 || columns.empty()) return best;
    for (size_t levels = kMinFftLevels; levels <= kMaxFftLevels && kernel.forward_fft[levels] != nullptr; ++levels) {
        const size_t cost = FftProduct(levels, rows, columns).cost(kernel);
        if (cost < best.cost) best = {levels, cost};
    }
    return best;
}

void add_cauchy_product(PlanBuilder& builder, size_t fft_levels, std::span<const Row> rows,
                        std::span<const Column> columns) {
    if (fft_levels == 0) return add_passes(builder, Entries::dyadic(kCosetEntries[0]), rows, columns);
    FftProduct(fft_levels, rows, columns).add_to(builder);
}

}  // namespace softdpu::ec
