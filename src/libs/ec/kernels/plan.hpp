// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>

// A vector kernel's table is a plan: the matrix cut into passes, each a few rows whose sums fit in registers.
//
// Multiplications are the scarce resource, and a plan saves them where the matrix has dyadic tiles: squares whose
// entry (j, i) is a[j ^ i]. Cauchy matrices are made of these. A tile of side 2^n is a convolution over XOR, and after
// the transform X[s] = sum of x[i] over all i that contain the bits of s, which takes only XORs and is its own
// inverse, it becomes
//
//     Y[s] = sum of A[s ^ t] * X[t] over all t within s.
//
// That is 3^n products instead of 4^n. Tiles are found by looking at the coefficients, so any matrix is valid.
namespace softdpu::ec {

struct PassShape {
    size_t rows;
    size_t tile;  // The side of the tiles, which cover the first `tile` rows; 0 if there are none.
};

// Each has its own compiled loop. The planner takes the first that fits.
inline constexpr PassShape kPassShapes[] = {{8, 8}, {4, 4}, {3, 2}, {2, 2}, {6, 0},
                                            {5, 0}, {4, 0}, {3, 0}, {2, 0}, {1, 0}};
// With one column, as in most updates, a pass costs its rows' memory traffic, and more rows only crowd the cache.
inline constexpr size_t kMaxSingleColumnRows = 4;
inline constexpr size_t kPassShapeCount = sizeof(kPassShapes) / sizeof(PassShape);

// Offsets count bytes from the start of the table, which can therefore be copied.
struct Pass {
    uint32_t shape;  // An index into kPassShapes.
    uint32_t first_row;
    uint32_t tiled_columns;

    // A uint16_t for each column, in the order of use: tile by tile, then the columns that are in no tile.
    uint32_t order_offset;

    // For each tile its transformed coefficients A; then, for each of its columns, those of the rows below it. For
    // each other column, the coefficients of all rows.
    uint32_t factors_offset;
};

// Starts the table. The passes follow it.
struct PlanHeader {
    uint32_t pass_count;
};

// A factor is a coefficient in the form that an instruction set multiplies by.
struct FactorFormat {
    size_t size;
    void (*encode)(uint8_t coefficient, uint8_t* factor);
};

size_t plan_size(FactorFormat format, size_t rows, size_t columns);
void write_plan(FactorFormat format, const uint8_t* coefficients, size_t rows, size_t columns, void* table);

}  // namespace softdpu::ec
