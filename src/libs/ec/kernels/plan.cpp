// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/kernels/plan.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>

#include "libs/ec/kernels/kernel.hpp"

namespace softdpu::ec {
namespace {

constexpr size_t kFactorAlignment = 64;
constexpr size_t kMaxTile = std::ranges::max(kPassShapes, {}, &PassShape::tile).tile;

// The rows that no pass has taken yet.
struct RemainingRows {
    const uint8_t* coefficients;
    size_t count;
    size_t columns;

    [[nodiscard]] uint8_t at(size_t row, size_t column) const { return coefficients[row * columns + column]; }
};

struct Tiling {
    std::array<uint16_t, kMaxInputs> order{};
    size_t tiled_columns = 0;
};

using ColumnSet = std::bitset<kMaxInputs>;

// Returns a column outside `taken` that can stand at `position` in the tile that `first` begins, or rows.columns.
size_t find_partner(const RemainingRows& rows, size_t tile, size_t first, size_t position, const ColumnSet& taken) {
    for (size_t column = first; column < rows.columns; ++column) {
        size_t row = 0;
        while (row < tile && rows.at(row, column) == rows.at(row ^ position, first)) {
            ++row;
        }
        if (row == tile && !taken[column]) {
            return column;
        }
    }
    return rows.columns;
}

Tiling find_tiles(const RemainingRows& rows, size_t tile) {
    Tiling tiling;
    ColumnSet tiled;
    for (size_t first = 0; tile != 0 && first < rows.columns; ++first) {
        ColumnSet taken = tiled;
        size_t found = 0;
        while (!tiled[first] && found < tile) {
            const size_t column = find_partner(rows, tile, first, found, taken);
            if (column == rows.columns) {
                break;
            }
            taken[column] = true;
            tiling.order[tiling.tiled_columns + found++] = static_cast<uint16_t>(column);
        }
        if (found == tile) {
            tiled = taken;
            tiling.tiled_columns += tile;
        }
    }
    size_t next = tiling.tiled_columns;
    for (size_t column = 0; column < rows.columns; ++column) {
        if (!tiled[column]) {
            tiling.order[next++] = static_cast<uint16_t>(column);
        }
    }
    return tiling;
}

bool height_suits(PassShape shape, size_t rows_left) {
    // Another pass reads all sources again. Neither a small tile nor a pass that leaves a single row is worth that.
    const bool small_tile = shape.tile == 2;
    return shape.rows == rows_left || (!small_tile && shape.rows + 1 < rows_left);
}

struct ShapeChoice {
    size_t shape;
    Tiling tiling;
};

ShapeChoice choose_shape(const RemainingRows& rows) {
    for (size_t index = 0; index + 1 < kPassShapeCount; ++index) {
        const PassShape shape = kPassShapes[index];
        if (!height_suits(shape, rows.count) || (rows.columns == 1 && shape.rows > kMaxSingleColumnRows)) {
            continue;
        }
        const Tiling tiling = find_tiles(rows, shape.tile);
        if (shape.tile == 0 || 2 * tiling.tiled_columns > rows.columns) {
            return {index, tiling};
        }
    }
    return {kPassShapeCount - 1, find_tiles(rows, 0)};
}

std::array<uint8_t, kMaxTile> transformed_column(const RemainingRows& rows, size_t tile, size_t column) {
    std::array<uint8_t, kMaxTile> transformed{};
    for (size_t subset = 0; subset < tile; ++subset) {
        for (size_t row = subset; row < tile; row = (row + 1) | subset) {
            transformed[subset] ^= rows.at(row, column);
        }
    }
    return transformed;
}

// Returns the end of what it wrote.
uint8_t* write_factors(FactorFormat format, const RemainingRows& rows, PassShape shape, const Tiling& tiling,
                       uint8_t* out) {
    const auto append = [&](uint8_t coefficient) {
        format.encode(coefficient, out);
        out += format.size;
    };
    for (size_t i = 0; i < rows.columns; ++i) {
        const size_t column = tiling.order[i];
        const size_t tiled_rows = i < tiling.tiled_columns ? shape.tile : 0;
        if (tiled_rows != 0 && i % tiled_rows == 0) {
            const auto transformed = transformed_column(rows, shape.tile, column);
            std::for_each_n(transformed.begin(), shape.tile, append);
        }
        for (size_t row = tiled_rows; row < shape.rows; ++row) {
            // a x + b y = a (x + y) + (a + b) y, so a row below a tile of side 2 can share its transformed inputs.
            const bool second_in_tile = tiled_rows == 2 && i % 2 == 1;
            append(rows.at(row, column) ^ (second_in_tile ? rows.at(row, tiling.order[i - 1]) : 0));
        }
    }
    return out;
}

// The layout is the header, the passes, their column orders and their factors, with room for one pass per row.
size_t orders_offset(size_t rows) { return sizeof(PlanHeader) + rows * sizeof(Pass); }

size_t factors_offset(size_t rows, size_t columns) {
    const size_t end_of_orders = orders_offset(rows) + rows * columns * sizeof(uint16_t);
    return (end_of_orders + kFactorAlignment - 1) / kFactorAlignment * kFactorAlignment;
}

}  // namespace

size_t plan_size(FactorFormat format, size_t rows, size_t columns) {
    return factors_offset(rows, columns) + rows * columns * format.size;
}

void write_plan(FactorFormat format, const uint8_t* coefficients, size_t rows, size_t columns, void* table) {
    auto* const base = static_cast<uint8_t*>(table);
    uint8_t* order = base + orders_offset(rows);
    uint8_t* factors = base + factors_offset(rows, columns);
    PlanHeader header{};
    for (size_t row = 0; row < rows; ++header.pass_count) {
        const RemainingRows left{coefficients + row * columns, rows - row, columns};
        const auto [shape, tiling] = choose_shape(left);
        const Pass pass{
            .shape = static_cast<uint32_t>(shape),
            .first_row = static_cast<uint32_t>(row),
            .tiled_columns = static_cast<uint32_t>(tiling.tiled_columns),
            .order_offset = static_cast<uint32_t>(order - base),
            .factors_offset = static_cast<uint32_t>(factors - base),
        };
        std::memcpy(base + sizeof(PlanHeader) + header.pass_count * sizeof(Pass), &pass, sizeof(Pass));
        std::memcpy(order, tiling.order.data(), columns * sizeof(uint16_t));
        order += columns * sizeof(uint16_t);
        factors = write_factors(format, left, kPassShapes[shape], tiling, factors);
        row += kPassShapes[shape].rows;
    }
    std::memcpy(base, &header, sizeof(header));
}

}  // namespace softdpu::ec
