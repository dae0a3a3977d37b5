// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/kernels/cache_model.hpp"

#include <gtest/gtest.h>

#include <cstdint>

namespace softdpu::ec {
namespace {

constexpr size_t kCache = size_t{2} << 20;
constexpr size_t kStripe = size_t{56} << 10;

const void* stripe(size_t index) { return reinterpret_cast<const void*>(uintptr_t{0x10000000} + index * kStripe); }

TEST(CacheModel, AWorkingSetThatFitsStaysWarm) {
    CacheModel model;
    for (size_t i = 0; i < 1000; ++i) {
        const ColdBlocks cold = model.visit(stripe(i % 20), stripe(100 + i % 20), kStripe, kCache);
        ASSERT_FALSE(cold.sources || cold.destinations) << i;
    }
}

TEST(CacheModel, OneCallLargerThanTheCacheIsCold) {
    CacheModel model;
    const ColdBlocks cold = model.visit(stripe(0), stripe(1), kCache + 1, kCache);
    EXPECT_TRUE(cold.sources && cold.destinations);
}

TEST(CacheModel, AStreamIsColdWhileItsReusedDestinationIsWarm) {
    CacheModel model;
    size_t cold_sources = 0;
    for (size_t i = 1; i <= 1000; ++i) {
        const ColdBlocks cold = model.visit(stripe(i), stripe(0), kStripe, kCache);
        cold_sources += cold.sources ? 1 : 0;
        ASSERT_FALSE(cold.destinations) << i;
    }
    EXPECT_GT(cold_sources, 900U);
}

}  // namespace
}  // namespace softdpu::ec
