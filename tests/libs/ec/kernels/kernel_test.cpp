// SPDX-License-Identifier: Apache-2.0
// Every kernel and every kind of plan, against the definition of a matrix product.
#include "libs/ec/kernels/kernel.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "bitwise_field.hpp"
#include "guarded_block.hpp"
#include "libs/ec/plan/cauchy.hpp"
#include "libs/ec/plan/planner.hpp"
#include "libs/ec/plan/schedule.hpp"

namespace softdpu::ec {
namespace {

using Blocks = std::vector<std::vector<uint8_t>>;
using Addresses = std::vector<uint8_t*>;
using Indices = std::vector<uint32_t>;

// These make the schedule take all blocks to be in one place.
constexpr CacheTraits kCacheTraits[] = {
    {SIZE_MAX, SIZE_MAX, true}, {0, SIZE_MAX, true}, {0, 0, true}, {0, 0, false, false}};

std::vector<const Kernel*> supported_kernels() {
    std::vector<const Kernel*> supported;
    std::ranges::copy_if(kernels(), std::back_inserter(supported), [](auto* kernel) { return kernel->supported(); });
    return supported;
}

Coefficients make_matrix(size_t rows, size_t columns, auto coefficient) {
    Coefficients matrix(rows, columns);
    for (size_t r = 0; r < rows; ++r) {
        for (size_t c = 0; c < columns; ++c) matrix.at(r, c) = static_cast<uint8_t>(coefficient(r, c));
    }
    return matrix;
}

void run(const Plan& plan, const Addresses& inputs, const Addresses& outputs, size_t length, const CacheTraits& traits,
         ptrdiff_t to_next_inputs) {
    ASSERT_LE(plan.scratch_strips(), kMaxScratchStrips);
    const auto workspace = std::make_unique<Workspace>();
    workspace->cache = CacheModel(traits);
    std::memset(workspace->scratch, 0xA5, sizeof(workspace->scratch));
    std::ranges::copy(outputs, std::ranges::copy(inputs, workspace->slots).out);
    run_plan(plan, *workspace, length, to_next_inputs);
}

Blocks by_definition(const Coefficients& matrix, const Addresses& inputs, size_t length) {
    static const auto kProducts = make_matrix(kFieldSize, kFieldSize, [](size_t a, size_t b) {
        return bitwise_mul(static_cast<uint8_t>(a), static_cast<uint8_t>(b));
    });
    Blocks result(matrix.rows, std::vector<uint8_t>(length));
    for (size_t r = 0; r < matrix.rows; ++r) {
        uint8_t* const out = result[r].data();
        for (size_t c = 0; c < matrix.columns; ++c) {
            const uint8_t* const products = &kProducts.values[matrix.at(r, c) * kFieldSize];
            const uint8_t* const in = inputs[c];
            for (size_t i = 0; matrix.at(r, c) != 0 && i < length; ++i) out[i] ^= products[in[i]];
        }
    }
    return result;
}

class KernelTest : public testing::TestWithParam<const Kernel*> {
protected:
    using Placer = std::function<Placement()>;

    static const Kernel& kernel() { return *GetParam(); }
    size_t between(size_t low, size_t high) { return low + random_() % (high - low + 1); }

    Indices some_of(size_t all, size_t count) {
        Indices numbers(all);
        std::iota(numbers.begin(), numbers.end(), 0);
        Indices chosen;
        std::ranges::sample(numbers, std::back_inserter(chosen), static_cast<ptrdiff_t>(count), random_);
        return chosen;
    }

    Placer anywhere() {
        return [this] { return Placement{between(0, 1) == 1, between(0, 64)}; };
    }

    static Placer always(Placement placement) {
        return [placement] { return placement; };
    }

    Coefficients random_matrix(size_t rows, size_t columns) {
        return make_matrix(rows, columns, [&](size_t, size_t) { return random_(); });
    }

    /// Checks that the plan multiplies random blocks by the matrix. With `in_place`, outputs replace the last inputs.
    void check(const Plan& plan, const Coefficients& matrix, size_t length, const Placer& place,
               bool in_place = false) {
        std::deque<GuardedBlock> blocks;
        const auto add_blocks = [&](size_t count) {
            Addresses added(count);
            std::ranges::generate(added, [&] { return randomize(blocks.emplace_back(length, place()).bytes()); });
            return added;
        };
        const Addresses inputs = add_blocks(matrix.columns);
        const Addresses outputs = in_place ? Addresses(inputs.end() - static_cast<ptrdiff_t>(matrix.rows), inputs.end())
                                           : add_blocks(matrix.rows);
        const Blocks expected = by_definition(matrix, inputs, length);
        const size_t traits = turn_++ % std::size(kCacheTraits);

        run(plan, inputs, outputs, length, kCacheTraits[traits], static_cast<ptrdiff_t>(between(0, 1) << 40));

        for (size_t r = 0; r < matrix.rows; ++r) {
            ASSERT_TRUE(std::ranges::equal(expected[r], std::span(outputs[r], length)))
                << "row " << r << " of " << matrix.rows << " x " << matrix.columns << ", length " << length
                << ", cache " << traits;
        }
        ASSERT_TRUE(std::ranges::all_of(blocks, &GuardedBlock::slack_is_intact));
    }

    void check_encoding(const Coefficients& matrix, size_t length, const Placer& place) {
        check(plan_encoding(kernel(), Code(matrix)), matrix, length, place);
    }

    void check_update(const Coefficients& code, const Indices& changed, size_t length, const Placer& place) {
        const auto partial =
            make_matrix(code.rows, changed.size(), [&](size_t r, size_t c) { return code.at(r, changed[c]); });
        check(plan_partial_encoding(kernel(), Code(code), changed), partial, length, place);
        const auto whole = make_matrix(code.rows, 2 * changed.size() + code.rows, [&](size_t r, size_t c) {
            return c < 2 * changed.size() ? partial.at(r, c / 2) : static_cast<uint8_t>(c - 2 * changed.size() == r);
        });
        for (const bool in_place : {false, true})
            check(plan_update(kernel(), Code(code), changed), whole, length, place, in_place);
    }

    /// The expected matrix comes from Gaussian elimination, which a Cauchy code's plan does not use.
    void check_recovery(const Coefficients& code, const Indices& missing, size_t length, const Placer& place) {
        const auto plan = plan_recovery(kernel(), Code(code), missing);
        const auto matrix = recovery(code, missing);
        ASSERT_EQ(plan.has_value(), matrix.has_value());
        if (plan && matrix) check(*plan, *matrix, length, place);
    }

    void check_all(const Coefficients& code, size_t length, const Placer& place) {
        const size_t k = code.columns;
        SCOPED_TRACE(testing::Message() << k << "+" << code.rows);
        check_encoding(code, length, place);
        check_update(code, some_of(k, between(0, 1) == 0 ? 1 : between(1, k)), length, place);
        const size_t lost = between(0, 1) == 0 ? code.rows : between(1, code.rows);
        check_recovery(code, some_of(k + code.rows, lost), length, place);
    }

private:
    uint8_t* randomize(std::span<uint8_t> bytes) {
        for (size_t i = 0; i < bytes.size(); i += sizeof(uint64_t)) {
            const uint64_t word = random_();
            std::memcpy(&bytes[i], &word, std::min(sizeof(word), bytes.size() - i));
        }
        return bytes.data();
    }

    std::mt19937_64 random_{20240229};
    size_t turn_ = 0;
};

TEST_P(KernelTest, EveryCoefficient) {
    check_encoding(make_matrix(16, 16, [](size_t r, size_t c) { return 16 * r + c; }), 511, anywhere());
}

TEST_P(KernelTest, RandomMatricesLengthsAndOffsets) {
    for (int i = 0; i < 30; ++i) check_all(random_matrix(between(1, 14), between(1, 35)), between(0, 1400), anywhere());
}

TEST_P(KernelTest, CauchyCodesOfEverySmallShape) {
    for (size_t m = 1; m <= 8; ++m) {
        for (size_t k = 1; k <= 18; ++k) check_encoding(cauchy(k, m), between(256, 340), anywhere());
    }
}

TEST_P(KernelTest, RandomCauchyCodes) {
    for (int i = 0; i < 12; ++i) check_all(cauchy(between(1, 128), between(1, 32)), between(0, 200), anywhere());
    for (int i = 0; i < 12; ++i) check_all(cauchy(between(1, 32), between(1, 16)), between(0, 1700), anywhere());
}

TEST_P(KernelTest, EveryMethodOnAnyPoints) {
    for (const size_t levels : {size_t{0}, kMinFftLevels, kMaxFftLevels}) {
        for (int i = 0; i < 12 && (levels == 0 || kernel().forward_fft[levels] != nullptr); ++i) {
            const size_t range = between(2, kFieldSize);
            const Indices points = some_of(range, between(2, std::min<size_t>(range, 48)));
            std::vector<uint8_t> x;
            std::vector<uint8_t> y;
            for (const uint32_t point : points) {
                (x.empty() || (!y.empty() && between(0, 1) == 0) ? x : y).push_back(static_cast<uint8_t>(point));
            }
            PlanBuilder builder(kernel(), x.size(), y.size());
            ShortList<Column> columns;
            ShortList<Row> rows;
            for (const uint8_t point : x) columns.push_back({PlanBuilder::input(columns.size()), point});
            for (const uint8_t point : y) rows.push_back({builder.output(rows.size()), kNoSlot, point});
            add_cauchy_product(builder, levels, rows, columns);
            const auto matrix =
                make_matrix(y.size(), x.size(), [&](size_t r, size_t c) { return gf_inv(y[r] ^ x[c]); });
            check(std::move(builder).finish(), matrix, between(1, 1300), anywhere());
        }
    }
}

TEST_P(KernelTest, LossesOfDataAloneAndOfParitiesAlone) {
    for (const uint32_t first : {0U, 21U, 48U, 64U}) {
        Indices missing(16);
        std::iota(missing.begin(), missing.end(), first);
        check_recovery(cauchy(64, 16), missing, 130, anywhere());
    }
    check_recovery(cauchy(5, 9), {0, 1, 2, 3, 4, 6, 9, 13}, 130, anywhere());
}

TEST_P(KernelTest, BlocksThatEndOrStartAtAPageEdge) {
    for (const bool at_end : {true, false}) {
        for (size_t length = 0; length <= 130; ++length)
            check_all(cauchy(4, 1 + length % 4), length, always({at_end, 0}));
        for (const size_t length : {255U, 256U, 257U, 1023U, 1025U, 4095U, 4096U, 4097U}) {
            check_all(cauchy(3, 2), length, always({at_end, 0}));
        }
        for (const size_t length : {1U, 33U, 64U, 513U}) check_encoding(cauchy(30, 16), length, always({at_end, 0}));
    }
}

TEST_P(KernelTest, EveryCachePolicyOnBlocksAlignedAlikeOrNot) {
    for (const auto& [k, m] : {std::pair{8U, 1U}, {6U, 3U}, {10U, 4U}, {18U, 6U}, {18U, 16U}}) {
        for (const Placer& place : {always({false, 0}), always({false, between(1, 63)}), anywhere()}) {
            for (size_t i = 0; i < std::size(kCacheTraits); ++i)
                check_encoding(cauchy(k, m), between(1024, 1800), place);
            check_update(cauchy(k, m), {1}, between(1024, 2400), place);
        }
    }
    check_encoding(random_matrix(2, 17), 9000, always({false, 16}));
}

TEST_P(KernelTest, TheLargestCodes) {
    check_encoding(cauchy(128, 32), 1100, always({false, 0}));
    for (const auto& [k, m] : {std::pair{255U, 1U}, {1U, 255U}, {17U, 239U}, {40U, 216U}, {128U, 128U}}) {
        check_encoding(cauchy(k, m), 70, anywhere());
        check_recovery(cauchy(k, m), some_of(k + m, m), 70, anywhere());
        check_update(cauchy(k, m), some_of(k, k), 3, anywhere());
    }
}

std::string test_name(const testing::TestParamInfo<const Kernel*>& info) {
    std::string name(info.param->name);
    std::ranges::replace(name, '-', '_');
    return name;
}

INSTANTIATE_TEST_SUITE_P(Supported, KernelTest, testing::ValuesIn(supported_kernels()), test_name);

std::vector<std::string_view> names_of(std::span<const Kernel* const> list) {
    std::vector<std::string_view> names;
    std::ranges::transform(list, std::back_inserter(names), &Kernel::name);
    return names;
}

TEST(KernelList, IsWhatTheBuildAskedForBestFirst) {
    std::vector<std::string_view> expected;
#if defined(__x86_64__) && EXPECT_SHUFFLE_KERNELS
    expected = {"avx512-gfni", "avx2-gfni", "avx512", "avx2"};
#elif defined(__x86_64__)
    expected = {"avx512-gfni", "avx2-gfni"};
#elif defined(__aarch64__) && EXPECT_SHUFFLE_KERNELS
    expected = {"neon"};
#endif
    expected.emplace_back("scalar");
    EXPECT_EQ(names_of(kernels()), expected);
    EXPECT_TRUE(kernels().back()->supported());
}

#ifdef REQUIRE_NEON
TEST(KernelList, NeonIsAmongThoseTested) { EXPECT_EQ(names_of(supported_kernels()).front(), "neon"); }
#endif

}  // namespace

// Keeps addresses, which change from run to run, out of the tests' names.
void PrintTo(const Kernel* kernel, std::ostream* out) { *out << kernel->name; }

}  // namespace softdpu::ec
