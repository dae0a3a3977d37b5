// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/kernels/kernel.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "bitwise_field.hpp"
#include "guarded_block.hpp"
#include "libs/ec/kernels/cache_model.hpp"
#include "matrices.hpp"

namespace softdpu::ec {
namespace {

enum class Operation { kMultiply, kUpdate, kUpdateInPlace };

using Blocks = std::vector<std::vector<uint8_t>>;
using Sources = std::vector<const uint8_t*>;
using Destinations = std::vector<uint8_t*>;

const Kernel& scalar_kernel() { return *kernels().back(); }

std::vector<const Kernel*> supported_kernels() {
    std::vector<const Kernel*> supported;
    std::ranges::copy_if(kernels(), std::back_inserter(supported), [](auto* kernel) { return kernel->supported(); });
    return supported;
}

void apply(const Kernel& kernel, Operation operation, const TestMatrix& matrix, const Sources& src,
           const Destinations& dst, size_t length) {
    const Table table = allocate_table(kernel.table_size(matrix.rows, matrix.columns));
    kernel.prepare(matrix.coefficients.data(), matrix.rows, matrix.columns, table.get());
    const auto function = operation == Operation::kMultiply ? kernel.multiply : kernel.update;
    function(table.get(), matrix.rows, matrix.columns, src.data(), dst.data(), length);
}

Blocks by_definition(Operation operation, const TestMatrix& matrix, const Sources& src, size_t length) {
    const bool update = operation != Operation::kMultiply;
    Blocks result(matrix.rows, std::vector<uint8_t>(length));
    for (size_t r = 0; r < matrix.rows; ++r) {
        for (size_t i = 0; i < length; ++i) {
            uint8_t sum = update ? src[2 * matrix.columns + r][i] : 0;
            for (size_t c = 0; c < matrix.columns; ++c) {
                const uint8_t data = update ? src[2 * c][i] ^ src[2 * c + 1][i] : src[c][i];
                sum ^= bitwise_mul(matrix.coefficients[r * matrix.columns + c], data);
            }
            result[r][i] = sum;
        }
    }
    return result;
}

Blocks by_scalar_kernel(Operation operation, const TestMatrix& matrix, const Sources& src, size_t length) {
    Blocks result(matrix.rows, std::vector<uint8_t>(length));
    Destinations dst;
    for (auto& block : result) {
        dst.push_back(block.data());
    }
    apply(scalar_kernel(), operation, matrix, src, dst, length);
    return result;
}

// Makes the kernels take all memory for cold on this thread's next call.
void forget_cached_blocks() { guess_cold_blocks(nullptr, nullptr, size_t{1} << 34); }

class KernelTest : public testing::TestWithParam<const Kernel*> {
protected:
    using Placer = std::function<Placement()>;

    size_t between(size_t low, size_t high) { return low + random_() % (high - low + 1); }

    Placer anywhere() {
        return [this] { return Placement{between(0, 1) == 1, between(0, 64)}; };
    }

    static Placer always(Placement placement) {
        return [placement] { return placement; };
    }

    TestMatrix random_matrix(size_t rows, size_t columns, size_t largest = 255) {
        return make_matrix(rows, columns, [&](size_t, size_t) { return between(0, largest); });
    }

    // Runs each operation on random data, against the scalar kernel; and that against the definition.
    void check(const TestMatrix& matrix, size_t length, const Placer& place, bool cold = false) {
        for (const Operation operation : {Operation::kMultiply, Operation::kUpdate, Operation::kUpdateInPlace}) {
            if (!HasFailure()) {
                SCOPED_TRACE(testing::Message() << "operation " << static_cast<int>(operation) << ", " << matrix.rows
                                                << " x " << matrix.columns << ", length " << length);
                check_operation(operation, matrix, length, place, cold);
            }
        }
    }

    void check_operation(Operation operation, const TestMatrix& matrix, size_t length, const Placer& place, bool cold) {
        std::deque<GuardedBlock> blocks;
        const auto add_blocks = [&](size_t count) {
            Destinations added(count);
            std::ranges::generate(added, [&] { return randomize(blocks.emplace_back(length, place()).bytes()); });
            return added;
        };
        const auto inputs =
            add_blocks(operation == Operation::kMultiply ? matrix.columns : 2 * matrix.columns + matrix.rows);
        const Sources src(inputs.begin(), inputs.end());
        const Destinations dst = operation == Operation::kUpdateInPlace
                                     ? Destinations(inputs.end() - static_cast<ptrdiff_t>(matrix.rows), inputs.end())
                                     : add_blocks(matrix.rows);
        const auto reference = GetParam() == &scalar_kernel() ? by_definition : by_scalar_kernel;
        const Blocks expected = reference(operation, matrix, src, length);

        if (cold) {
            forget_cached_blocks();
        }
        apply(*GetParam(), operation, matrix, src, dst, length);

        for (size_t r = 0; r < matrix.rows; ++r) {
            ASSERT_TRUE(std::equal(expected[r].begin(), expected[r].end(), dst[r])) << "row " << r;
        }
        ASSERT_TRUE(std::ranges::all_of(blocks, &GuardedBlock::slack_is_intact));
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
};

TEST_P(KernelTest, EveryCoefficient) {
    check(make_matrix(16, 16, [](size_t r, size_t c) { return 16 * r + c; }), 511, anywhere());
}

TEST_P(KernelTest, RandomMatricesLengthsAndOffsets) {
    for (int i = 0; i < 60; ++i) {
        check(random_matrix(between(1, 14), between(1, 13)), between(0, 1400), anywhere());
    }
}

TEST_P(KernelTest, CauchyMatricesOfEverySmallShape) {
    for (size_t rows = 1; rows <= 12; ++rows) {
        for (const size_t columns : {1U, 2U, 3U, 4U, 5U, 6U, 8U, 10U, 12U, 16U, 17U}) {
            check(cauchy_matrix(rows, columns), between(256, 340), anywhere());
        }
    }
}

// Equal columns make tiles that overlap, and tiles by accident.
TEST_P(KernelTest, MatricesWithFewDistinctCoefficients) {
    for (int i = 0; i < 40; ++i) {
        check(random_matrix(between(2, 10), between(2, 24), between(0, 1)), 300, anywhere());
    }
}

TEST_P(KernelTest, TilesWithOtherColumnsAmongThem) {
    for (const size_t rows : {2U, 3U, 4U, 8U}) {
        TestMatrix matrix = cauchy_matrix(rows, 32);
        matrix.coefficients[between(0, 31)] ^= 1;
        check(matrix, 333, anywhere());
    }
}

TEST_P(KernelTest, BlocksThatEndOrStartAtAPageEdge) {
    for (const bool at_end : {true, false}) {
        for (size_t length = 0; length <= 130; ++length) {
            check(cauchy_matrix(1 + length % 4, 4), length, always({at_end, 0}));
        }
        for (const size_t length : {255U, 256U, 257U, 1023U, 1025U, 4095U, 4096U, 4097U}) {
            check(cauchy_matrix(2, 3), length, always({at_end, 0}), true);
        }
    }
}

TEST_P(KernelTest, ColdMemoryAlignedAlikeOrNot) {
    for (const size_t rows : {1U, 2U, 3U, 4U, 5U, 6U, 8U, 11U}) {
        for (const Placer& place : {always({false, 0}), always({false, between(1, 63)}), anywhere()}) {
            check(cauchy_matrix(rows, 8), between(1024, 2400), place, true);
        }
        check(random_matrix(rows, 3), between(1024, 2400), always({false, 16}), true);
    }
}

TEST_P(KernelTest, TheLargestMatrices) {
    check(cauchy_matrix(32, 128), 1100, always({false, 0}), true);
    check(random_matrix(kMaxOutputs, 3), 1100, anywhere(), true);
    check_operation(Operation::kMultiply, random_matrix(kMaxOutputs, kMaxInputs), 3, anywhere(), false);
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
    EXPECT_TRUE(scalar_kernel().supported());
}

#ifdef REQUIRE_NEON
TEST(KernelList, NeonIsAmongThoseTested) { EXPECT_EQ(names_of(supported_kernels()).front(), "neon"); }
#endif

}  // namespace

// Keeps addresses, which change from run to run, out of the tests' names.
void PrintTo(const Kernel* kernel, std::ostream* out) { *out << kernel->name; }

}  // namespace softdpu::ec
