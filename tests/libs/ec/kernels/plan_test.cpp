// SPDX-License-Identifier: Apache-2.0
// A plan that misses its tiles still gives the right bytes, so only these tests would notice.
#include "libs/ec/kernels/plan.hpp"

#include <gtest/gtest.h>

#include <array>
#include <span>

#include "libs/ec/kernels/factors.hpp"
#include "matrices.hpp"

namespace softdpu::ec {
namespace {

// For each pass: its rows, the side of its tiles, and the columns that they cover.
using Outline = std::vector<std::array<size_t, 3>>;

Outline outline(const TestMatrix& matrix) {
    const Table table = allocate_table(plan_size(kBitMatrix, matrix.rows, matrix.columns));
    write_plan(kBitMatrix, matrix.coefficients.data(), matrix.rows, matrix.columns, table.get());
    const auto* header = static_cast<const PlanHeader*>(table.get());
    Outline passes;
    for (const Pass& pass : std::span(reinterpret_cast<const Pass*>(header + 1), header->pass_count)) {
        passes.push_back({kPassShapes[pass.shape].rows, kPassShapes[pass.shape].tile, pass.tiled_columns});
    }
    return passes;
}

TEST(Plan, FindsTheTilesOfCommonCauchyCodes) {
    EXPECT_EQ(outline(cauchy_matrix(2, 4)), (Outline{{2, 2, 4}}));
    EXPECT_EQ(outline(cauchy_matrix(3, 6)), (Outline{{3, 2, 6}}));
    EXPECT_EQ(outline(cauchy_matrix(4, 10)), (Outline{{4, 4, 8}}));
    EXPECT_EQ(outline(cauchy_matrix(4, 16)), (Outline{{4, 4, 16}}));
    EXPECT_EQ(outline(cauchy_matrix(32, 128)), Outline(4, {8, 8, 128}));
}

TEST(Plan, LeavesNoLoneRowOfAMatrixWithoutTiles) {
    const auto vandermonde = [](size_t r, size_t c) {
        return gf_pow(static_cast<uint8_t>(c + 1), static_cast<unsigned>(r));
    };
    EXPECT_EQ(outline(make_matrix(4, 10, vandermonde)), (Outline{{4, 0, 0}}));
    EXPECT_EQ(outline(make_matrix(7, 10, vandermonde)), (Outline{{5, 0, 0}, {2, 0, 0}}));
}

}  // namespace
}  // namespace softdpu::ec
