// SPDX-License-Identifier: Apache-2.0
// A plan that misses a cheaper method still gives the right bytes, so only these tests would notice.
#include <gtest/gtest.h>

#include "libs/ec/plan/planner.hpp"

namespace softdpu::ec {
namespace {

/// Planning runs no loop, so the CPU need not support the kernel.
class Planning : public testing::Test {
protected:
    void SetUp() override {
        if (kernel_.tiled_pass[4] == nullptr) GTEST_SKIP() << "this build has only the scalar kernel";
    }

    Plan encoding(size_t k, size_t m) const { return plan_encoding(kernel_, Code(cauchy(k, m))); }
    Plan plain_product(size_t k, size_t m) const { return plan_encoding(kernel_, Code(vandermonde(k, m))); }

    const Kernel& kernel_ = *kernels().front();
};

TEST_F(Planning, CommonCauchyCodesAreOnePassWithTiles) {
    for (const auto& [k, m, tiled] : {std::tuple{4U, 2U, 4}, {6U, 3U, 6}, {10U, 4U, 8}, {16U, 4U, 16}}) {
        const Plan plan = encoding(k, m);
        EXPECT_TRUE(plan.has_one_step()) << k << "+" << m;
        EXPECT_EQ(plan.begin()->step.tiled_columns, tiled) << k << "+" << m;
    }
}

TEST_F(Planning, WideCodesUseTheFftWhateverTheirAlignment) {
    for (const auto& [k, m] : {std::pair{128U, 32U}, {127U, 31U}, {100U, 20U}, {37U, 19U}}) {
        EXPECT_TRUE(encoding(k, m).uses_fft()) << k << "+" << m;
        EXPECT_LT(encoding(k, m).cost() * 3, plain_product(k, m).cost() * 2) << k << "+" << m;
    }
    EXPECT_FALSE(encoding(2, 32).uses_fft());
}

TEST_F(Planning, ManyLossesUseSyndromesAndOneDoesNot) {
    const Code code(cauchy(128, 32));
    std::vector<uint32_t> missing;
    for (uint32_t block = 3; block < 160; block += 5) missing.push_back(block);
    const auto uses_fft = [&](std::span<const uint32_t> blocks) {
        const auto plan = plan_recovery(kernel_, code, blocks);
        return plan.has_value() && plan->uses_fft();
    };
    EXPECT_TRUE(uses_fft(missing));
    EXPECT_FALSE(uses_fft({missing.data(), 1}));
}

}  // namespace
}  // namespace softdpu::ec
