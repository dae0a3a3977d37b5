// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/plan/passes.hpp"

#include <algorithm>

namespace softdpu::ec {
namespace {

size_t groups_of(size_t count, size_t size) { return (count + size - 1) / size; }

size_t tile_side(size_t rows) { return rows == 4 ? 4 : 2; }

/// Whether the rows' indices are a coset of a subspace, so that entry (j, i) of a tile depends on j ^ i alone.
bool is_coset_of_four(const Row* rows) { return (rows[0].index ^ rows[1].index ^ rows[2].index ^ rows[3].index) == 0; }

/// The columns of one pass, in the order in which it takes them.
struct ColumnOrder {
    std::array<Column, kMaxColumns> columns;
    size_t tiled = 0;
};

/// Puts tiles first, if they leave few enough columns over.
ColumnOrder find_tiles(std::span<const Row> rows, std::span<const Column> columns) {
    const size_t side = tile_side(rows.size());
    ColumnOrder order;
    size_t loose = columns.size();
    std::bitset<kMaxColumns> taken;
    for (size_t first = 0; first < columns.size(); ++first) {
        if (taken[first]) continue;
        std::array<size_t, 4> tile{first};
        size_t found = 1;
        for (; found < side; ++found) {
            const int wanted = columns[first].index ^ rows[0].index ^ rows[found].index;
            tile[found] = std::ranges::find(columns, wanted, &Column::index) - columns.begin();
            if (tile[found] == columns.size()) break;
        }
        if (found < side) {
            order.columns[--loose] = columns[first];
            continue;
        }
        for (size_t i = 0; i < side; ++i) {
            taken[tile[i]] = true;
            order.columns[order.tiled++] = columns[tile[i]];
        }
    }
    if (columns.size() - order.tiled > kMaxLooseColumns) order.tiled = 0;
    return order;
}

ColumnOrder order_columns(const Kernel& kernel, bool dyadic, std::span<const Row> rows,
                          std::span<const Column> columns) {
    if (dyadic && kernel.tiled_pass[rows.size()] != nullptr && (rows.size() < 4 || is_coset_of_four(rows.data()))) {
        if (const ColumnOrder order = find_tiles(rows, columns); order.tiled != 0) return order;
    }
    ColumnOrder order;
    std::ranges::copy(columns, order.columns.begin());
    return order;
}

size_t cost_of_pass(const Kernel& kernel, size_t rows, size_t columns, size_t tiled) {
    const size_t tiled_products = rows == 4 ? tiled * 9 / 4 : tiled * (2 * rows - 1) / 2;
    const size_t transforms = tiled == 0 ? 0 : (tiled + rows) * tile_side(rows) / 4;
    return (tiled_products + (columns - tiled) * rows) * kernel.costs.product + transforms +
           columns * (kernel.costs.operand + kLoadCost) + rows * (kLoadCost + kStoreCost);
}

/// The rows of a product, grouped into passes.
class RowGroups {
public:
    /// With `for_tiles`, every four rows that can have tiles get a pass of their own.
    RowGroups(std::span<const Row> rows, bool for_tiles) {
        ShortList<Row> others;
        for (size_t r = 0; r < rows.size();) {
            if (for_tiles && r + 4 <= rows.size() && is_coset_of_four(&rows[r])) {
                add(rows.subspan(r, 4));
                r += 4;
            } else {
                others.push_back(rows[r++]);
            }
        }
        std::span<const Row> left = others;
        for (size_t passes = groups_of(left.size(), kMaxRows); passes > 0; --passes) {
            const size_t height = groups_of(left.size(), passes);
            add(left.first(height));
            left = left.subspan(height);
        }
    }

    size_t count() const { return heights_.size(); }

    void for_each(auto&& visit) const {
        const Row* first = rows_.begin();
        for (const uint8_t height : heights_) {
            visit(std::span(first, height));
            first += height;
        }
    }

    /// Takes the first columns as typical.
    size_t cost(const Kernel& kernel, bool dyadic, std::span<const Column> columns) const {
        const auto sample = columns.first(std::min(columns.size(), kMaxColumns));
        size_t cost = 0;
        for_each([&](std::span<const Row> rows) {
            cost += cost_of_pass(kernel, rows.size(), sample.size(), order_columns(kernel, dyadic, rows, sample).tiled);
        });
        return columns.size() > kMaxColumns ? cost * columns.size() / kMaxColumns : cost;
    }

private:
    void add(std::span<const Row> rows) {
        for (const Row& row : rows) rows_.push_back(row);
        heights_.push_back(static_cast<uint8_t>(rows.size()));
    }

    ShortList<Row> rows_;
    ShortList<uint8_t> heights_;
};

/// Passes of four rows read the columns more often than those of six, which their tiles must make up for.
bool tiles_pay(const Kernel& kernel, bool dyadic, std::span<const Row> rows, std::span<const Column> columns) {
    return dyadic && rows.size() > 4 &&
           RowGroups(rows, true).cost(kernel, dyadic, columns) < RowGroups(rows, false).cost(kernel, dyadic, columns);
}

/// Writes the coefficients in the order that kernels/pass_loop.hpp gives, and returns their end.
uint8_t* write_coefficients(Entries entries, std::span<const Row> rows, std::span<const Column> columns, size_t tiled,
                            uint8_t* out) {
    const size_t side = tile_side(rows.size());
    for (size_t c = 0; c < tiled; c += side) {
        for (size_t subset = 0; subset < side; ++subset) {
            uint8_t sum = 0;
            for (size_t r = subset; r < side; r = (r + 1) | subset) sum ^= entries.at(rows[r], columns[c]);
            *out++ = sum;
        }
        if (rows.size() == 3) {
            // a x + b y = a (x + y) + (a + b) y, so the row below the tile can share its transformed inputs.
            *out++ = entries.at(rows[2], columns[c]);
            *out++ = entries.at(rows[2], columns[c]) ^ entries.at(rows[2], columns[c + 1]);
        }
    }
    for (const Column& column : columns.subspan(tiled)) {
        for (const Row& row : rows) *out++ = entries.at(row, column);
    }
    return out;
}

void add_pass(PlanBuilder& builder, Entries entries, std::span<const Row> rows, std::span<const Column> columns,
              size_t lanes) {
    const Kernel& kernel = builder.kernel();
    const ColumnOrder order = order_columns(kernel, entries.is_dyadic(), rows, columns);
    Step step{};
    step.columns = static_cast<uint8_t>(columns.size());
    step.tiled_columns = static_cast<uint8_t>(order.tiled);
    step.row_mask = static_cast<uint8_t>((1U << rows.size()) - 1);
    for (size_t c = 0; c < columns.size(); ++c) step.in[c] = order.columns[c].slot;
    for (size_t r = 0; r < rows.size(); ++r) step.out[r] = rows[r].slot;
    builder.set_addends(step, rows);

    uint8_t coefficients[kMaxRows * kMaxColumns];
    const uint8_t* const end =
        write_coefficients(entries, rows, {order.columns.data(), columns.size()}, order.tiled, coefficients);
    builder.append((order.tiled != 0 ? kernel.tiled_pass : kernel.pass)[rows.size()], step,
                   {std::cbegin(coefficients), end}, cost_of_pass(kernel, rows.size(), columns.size(), order.tiled),
                   lanes);
}

}  // namespace

size_t cost_of_passes(const Kernel& kernel, bool dyadic, std::span<const Row> rows, std::span<const Column> columns) {
    return RowGroups(rows, tiles_pay(kernel, dyadic, rows, columns)).cost(kernel, dyadic, columns);
}

// All rows take a group of columns while it is in the cache. Between groups their sums wait in scratch strips, so that
// each output is written once.
void add_passes(PlanBuilder& builder, Entries entries, std::span<const Row> rows, std::span<const Column> columns,
                size_t lanes) {
    if (rows.size() <= 4 && columns.size() <= kMaxColumns) return add_pass(builder, entries, rows, columns, lanes);

    const RowGroups groups(rows, tiles_pay(builder.kernel(), entries.is_dyadic(), rows, columns));
    // Reading a few columns again costs less than writing to many blocks by turns.
    if (groups.count() > 1 && columns.size() > kMaxRows) builder.share_strips();
    const Slot first_sum = columns.size() > kMaxColumns ? builder.scratch(rows.size()) : kNoSlot;
    for (size_t done = 0; done == 0 || done < columns.size(); done += kMaxColumns) {
        const auto some = columns.subspan(done, std::min(kMaxColumns, columns.size() - done));
        Slot sum = first_sum;
        groups.for_each([&](std::span<const Row> group) {
            std::array<Row, kMaxRows> partial{};
            for (size_t r = 0; r < group.size(); ++r, ++sum) {
                partial[r] = group[r];
                if (done > 0) partial[r].addend = sum;
                if (done + some.size() < columns.size()) partial[r].slot = sum;
            }
            add_pass(builder, entries, {partial.data(), group.size()}, some, lanes);
        });
    }
}

}  // namespace softdpu::ec
