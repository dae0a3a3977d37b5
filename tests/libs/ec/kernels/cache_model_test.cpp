// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/plan/cache_model.hpp"

#include <gtest/gtest.h>

#include <cstdint>

namespace softdpu::ec {
namespace {

constexpr CacheTraits kTraits{size_t{512} << 10, size_t{4} << 20, true};
constexpr size_t kStripe = size_t{56} << 10;

const void* stripe(size_t index) { return reinterpret_cast<const void*>(uintptr_t{0x10000000} + index * kStripe); }

TEST(CacheModel, AWorkingSetIsInTheSmallestCacheThatHoldsIt) {
    for (const auto& [stripes, residence] : {std::pair{8U, Residence::kPrivateCache},
                                             {20U, Residence::kSharedCache},
                                             {80U, Residence::kMemory},
                                             {5000U, Residence::kMemory}}) {
        CacheModel model(kTraits);
        for (size_t i = 0; i < 3 * size_t{stripes}; ++i) {
            const auto guess = model.visit(stripe(i % stripes), stripe(10000 + i % stripes), kStripe);
            ASSERT_EQ(guess.inputs, i < stripes ? Residence::kMemory : residence) << i << " of " << stripes;
            ASSERT_EQ(guess.outputs, guess.inputs);
        }
    }
}

TEST(CacheModel, OneCallLargerThanTheCacheIsInMemory) {
    CacheModel model(kTraits);
    for (int i = 0; i < 2; ++i)
        EXPECT_EQ(model.visit(stripe(0), stripe(1), 2 * kTraits.shared_bytes).inputs, Residence::kMemory);
}

TEST(CacheModel, AStreamsReusedOutputIsCached) {
    CacheModel model(kTraits);
    for (size_t i = 1; i <= 1000; ++i) {
        const auto guess = model.visit(stripe(i), stripe(0), kStripe);
        ASSERT_EQ(guess.inputs, Residence::kMemory) << i;
        ASSERT_EQ(guess.outputs, i == 1 ? Residence::kMemory : Residence::kPrivateCache) << i;
    }
}

}  // namespace
}  // namespace softdpu::ec
