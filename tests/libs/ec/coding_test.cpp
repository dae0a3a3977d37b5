// SPDX-License-Identifier: Apache-2.0
#include <isa-l/erasure_code.h>
#include <rapidcheck.h>
#include <softdpu/erasure_coding.h>

#include <bit>
#include <sstream>

#include "support/allocations.hpp"
#include "support/ec_bench.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

constexpr const char* kKernelNames[] = {"avx512-gfni", "avx2-gfni", "avx512", "avx2", "neon", "scalar"};
constexpr auto kForRecover = doca_ec_matrix_create_recover;
constexpr auto kForUpdate = doca_ec_matrix_create_update;

/// `rows` is row-major, as ISA-L has it.
Bytes isal_encode(Bytes rows, size_t k, Bytes data) {
    const size_t m = rows.size() / k;
    const size_t block = data.size() / k;
    Bytes tables(32 * k * m);
    Bytes parity(m * block);
    std::vector<uint8_t*> blocks;
    blocks.reserve(k + m);
    for (size_t i = 0; i < k + m; ++i) blocks.push_back(i < k ? &data[i * block] : &parity[(i - k) * block]);
    ec_init_tables(static_cast<int>(k), static_cast<int>(m), rows.data(), tables.data());
    ec_encode_data(static_cast<int>(block), static_cast<int>(k), static_cast<int>(m), tables.data(), blocks.data(),
                   &blocks[k]);
    return parity;
}

Bytes isal_cauchy(size_t k, size_t m) {
    Bytes matrix((k + m) * k);
    gf_gen_cauchy1_matrix(matrix.data(), static_cast<int>(k + m), static_cast<int>(k));
    return {matrix.begin() + static_cast<ptrdiff_t>(k * k), matrix.end()};
}

void append_block(Bytes& to, const Bytes& from, size_t index, size_t block) {
    to.insert(to.end(), &from[index * block], &from[index * block] + block);
}

/// Whether the first k blocks of `stripe` that are not missing give back the missing ones.
bool recovers(EcBench& bench, const doca_ec_matrix* code, const Bytes& stripe, size_t k, size_t block,
              const std::vector<uint32_t>& missing) {
    Bytes survivors;
    Bytes lost;
    for (uint32_t i = 0; i < stripe.size() / block; ++i) {
        append_block(std::ranges::binary_search(missing, i) ? lost : survivors, stripe, i, block);
    }
    survivors.resize(k * block);
    doca_buf* output = bench.destination(lost.size());
    ok(bench.run(bench.recover(bench.derive<kForRecover>(code, missing), bench.source(survivors), output)));
    return data_of(output) == lost;
}

Bytes stripe_of(EcBench& bench, const doca_ec_matrix* code, size_t k, size_t m, size_t block) {
    Bytes stripe = random_bytes(k * block, 9);
    const Bytes parity = bench.encode(code, stripe, m * block);
    stripe.insert(stripe.end(), parity.begin(), parity.end());
    return stripe;
}

size_t pick(size_t least, size_t most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); }

template <class T>
std::vector<T> pick_ascending(size_t count, size_t least, size_t most) {
    std::set<T> chosen;
    for (size_t i = 0; i < count; ++i) chosen.insert(static_cast<T>(pick(least, most)));
    return {chosen.begin(), chosen.end()};
}

/// Anywhere, except that a buffer for each block must hold exactly that block.
std::vector<size_t> pick_cuts(size_t blocks, size_t block) {
    auto cuts = pick_ascending<size_t>(pick(0, 5), 1, blocks * block - 1);
    if (cuts.size() + 1 != blocks) return cuts;
    for (size_t i = 0; i < cuts.size(); ++i) cuts[i] = (i + 1) * block;
    return cuts;
}

/// The name of a kernel that this CPU has.
std::string pick_kernel() {
    static const auto kUsable = [] {
        const Bench bench;
        std::vector<std::string> usable;
        for (const char* name : kKernelNames) {
            const ScopedVariable kernel("SOFTDPU_EC_KERNEL", name);
            doca_ec* probe = nullptr;
            if (doca_ec_create(bench.device, &probe) != DOCA_SUCCESS) continue;
            ok(doca_ec_destroy(probe));
            usable.emplace_back(name);
        }
        return usable;
    }();
    return kUsable[pick(0, kUsable.size() - 1)];
}

}  // namespace

class Coding : public testing::TestWithParam<const char*> {
    ScopedVariable threads_{"SOFTDPU_THREADS", GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Threads, Coding, testing::Values("0", "3"));

TEST_P(Coding, CauchyParityEqualsIsalsForAnyShapeAndAnyLists) {
    EXPECT_TRUE(rc::check([] {
        const ScopedVariable kernel("SOFTDPU_EC_KERNEL", pick_kernel().c_str());
        EcBench bench;
        const size_t k = pick(1, 128);
        const size_t m = pick(1, 32);
        const size_t block = 64 * pick(1, 9);
        const Bytes data = random_bytes(k * block, static_cast<uint32_t>(pick(0, 9999)));
        doca_buf* parity = bench.destination(m * block, pick_cuts(m, block));
        ok(bench.run(bench.create(bench.code(k, m), bench.source(data, pick_cuts(k, block)), parity)));
        RC_ASSERT(data_of(parity) == isal_encode(isal_cauchy(k, m), k, data));
    }));
}

TEST_P(Coding, LargeBlocksEqualIsals) {
    for (const size_t block : {(1 << 20), (1 << 18) + 64}) {
        EcBench bench;
        const Bytes data = random_bytes(6 * block, 2);
        const Bytes expected = isal_encode(isal_cauchy(6, 3), 6, data);
        EXPECT_TRUE(bench.encode(bench.code(6, 3), data, 3 * block) == expected);
        doca_buf* parity = bench.destination(3 * block, {1, 5, block + 77});
        ok(bench.run(bench.create(bench.code(6, 3), bench.source(data, {block / 3, 4 * block}), parity)));
        EXPECT_TRUE(data_of(parity) == expected);
    }
}

TEST_P(Coding, UpdateEqualsAFreshEncode) {
    EXPECT_TRUE(rc::check([] {
        const ScopedVariable kernel("SOFTDPU_EC_KERNEL", pick_kernel().c_str());
        EcBench bench;
        const size_t k = pick(1, 48);
        const size_t m = pick(1, 20);
        const size_t block = 64 * pick(1, 9);
        doca_ec_matrix* code = bench.code(k, m, static_cast<doca_ec_matrix_type>(pick(1, m < 4 ? 2 : 1)));
        Bytes data = random_bytes(k * block, 1);
        const Bytes old_parity = bench.encode(code, data, m * block);
        const auto changed = pick_ascending<uint32_t>(pick(1, k), 0, k - 1);
        Bytes input;
        for (const uint32_t index : changed) {
            append_block(input, data, index, block);
            std::ranges::copy(random_bytes(block, index + 2), &data[index * block]);
            append_block(input, data, index, block);
        }
        input.insert(input.end(), old_parity.begin(), old_parity.end());

        const auto memory = bench.keep(input);
        doca_mmap* mmap = bench.map(memory);
        const bool in_place = pick(0, 1) == 1;
        doca_buf* parity = in_place ? bench.list(mmap, memory.last(m * block), false, pick_cuts(m, block))
                                    : bench.destination(m * block, pick_cuts(m, block));
        ok(bench.run(bench.update(bench.derive<kForUpdate>(code, changed),
                                  bench.list(mmap, memory, true, pick_cuts(memory.size() / block, block)), parity)));
        RC_ASSERT(data_of(parity) == bench.encode(code, data, m * block));
    }));
}

TEST_P(Coding, CauchyRecoversAnyLosses) {
    EXPECT_TRUE(rc::check([] {
        const ScopedVariable kernel("SOFTDPU_EC_KERNEL", pick_kernel().c_str());
        EcBench bench;
        const size_t k = pick(1, 128);
        const size_t m = pick(1, 32);
        const size_t block = 64 * pick(1, 18);
        Bytes stripe = random_bytes(k * block, static_cast<uint32_t>(pick(0, 9999)));
        const Bytes parity = isal_encode(isal_cauchy(k, m), k, stripe);
        stripe.insert(stripe.end(), parity.begin(), parity.end());
        const auto missing = pick_ascending<uint32_t>(pick(0, 1) == 0 ? m : pick(1, m), 0, k + m - 1);
        RC_ASSERT(recovers(bench, bench.code(k, m), stripe, k, block, missing));
    }));
}

// Each of these prefetches the blocks of the next, whose layout may differ.
TEST_P(Coding, QueuedTasksOfAnyShapeAllocateNothing) {
    EcBench bench;
    std::vector<std::pair<doca_buf*, Bytes>> expected;
    std::vector<doca_task*> tasks;
    for (const auto& [k, m] : {std::pair<size_t, size_t>{4, 2}, {20, 4}, {128, 32}, {37, 19}}) {
        doca_ec_matrix* code = bench.code(k, m);
        for (const size_t block : {64, 64, 4160, 4160}) {
            const Bytes data = random_bytes(k * block, static_cast<uint32_t>(tasks.size()));
            expected.emplace_back(bench.destination(m * block), isal_encode(isal_cauchy(k, m), k, data));
            tasks.push_back(bench.create(code, bench.source(data), expected.back().first));
        }
    }
    const size_t before = allocation_count();
    for (doca_task* task : tasks) ok(doca_task_submit(task));
    bench.drain();
    EXPECT_EQ(allocation_count(), before);
    for (const auto& [parity, bytes] : expected) EXPECT_TRUE(data_of(parity) == bytes);
    for (doca_task* task : tasks) doca_task_free(task);
}

TEST(Codes, AMatrixServesOtherContextsAndOutlivesItsOwn) {
    EcBench user;
    doca_ec_matrix* code = nullptr;
    ok(doca_ec_matrix_create(EcBench().ec, DOCA_EC_MATRIX_TYPE_CAUCHY, 24, 12, &code));
    const Bytes data = random_bytes(24 * size_t{128}, 3);
    doca_buf* parity = user.destination(12 * size_t{128});
    doca_task* task = user.create(code, user.source(data), parity);
    ok(doca_task_submit(task));
    refused(doca_ec_matrix_destroy(code), DOCA_ERROR_IN_USE, {"(1)"});
    user.drain();
    EXPECT_TRUE(data_of(parity) == isal_encode(isal_cauchy(24, 12), 24, data));
    doca_task_free(task);
    ok(doca_ec_matrix_destroy(code));
}

TEST(Codes, EveryPatternOfTenPlusFourRecovers) {
    EcBench encoder;
    doca_ec_matrix* code = encoder.code(10, 4);
    const Bytes stripe = stripe_of(encoder, code, 10, 4, 192);
    size_t patterns = 0;
    for (uint32_t mask = 1; mask < 1 << 14; ++mask) {
        if (std::popcount(mask) > 4) continue;
        std::vector<uint32_t> missing;
        for (uint32_t i = 0; i < 14; ++i) {
            if ((mask >> i & 1) != 0) missing.push_back(i);
        }
        EcBench bench;
        ASSERT_TRUE(recovers(bench, code, stripe, 10, 192, missing)) << mask;
        ++patterns;
    }
    EXPECT_EQ(patterns, 14U + 91 + 364 + 1001);
}

// Users store parity, so these coefficients may never change.
TEST(Codes, KeepTheirCoefficients) {
    EcBench bench;
    Bytes unit(4 * 64);
    for (size_t i = 0; i < 4; ++i) unit[i * 64 + i] = 1;
    const auto rows = [&](doca_ec_matrix* code, size_t m) {
        const Bytes parity = bench.encode(code, unit, m * 64);
        Bytes found;
        for (size_t j = 0; j < m; ++j) found.insert(found.end(), &parity[j * 64], &parity[j * 64 + 4]);
        return found;
    };
    EXPECT_EQ(rows(bench.code(4, 2), 2), (Bytes{0x47, 0xa7, 0x7a, 0xba, 0xa7, 0x47, 0xba, 0x7a}));
    EXPECT_EQ(rows(bench.code(4, 3, DOCA_EC_MATRIX_TYPE_VANDERMONDE), 3), (Bytes{1, 1, 1, 1, 1, 2, 3, 4, 1, 4, 5, 16}));
    EXPECT_EQ(rows(bench.raw({1, 2, 3, 4, 5, 6, 7, 8}, 4, 2), 2), (Bytes{1, 3, 5, 7, 2, 4, 6, 8}));
}

TEST(Codes, ASingularPatternGivesAnErrorAndNoMatrix) {
    EcBench bench;
    const auto powers_of_two = [&](size_t side) {
        Bytes values(side * side, 1);
        for (size_t at = 0; at < values.size(); ++at) {
            for (size_t n = 0; n < (at / side) * (at % side); ++n) values[at] = gf_mul(values[at], 2);
        }
        return bench.raw(values, side, side);
    };
    const auto expect_singular = [&](doca_ec_matrix* code, std::vector<uint32_t> missing) {
        doca_ec_matrix* matrix = nullptr;
        refused(kForRecover(bench.ec, code, missing.data(), missing.size(), &matrix), DOCA_ERROR_INVALID_VALUE,
                {"doca_ec_matrix_create_recover", "singular", "Cauchy"});
        EXPECT_EQ(matrix, nullptr);
    };

    doca_ec_matrix* ten = powers_of_two(10);
    expect_singular(ten, {5, 8, 9, 11, 13, 14, 16, 17, 18, 19});
    EXPECT_TRUE(recovers(bench, ten, stripe_of(bench, ten, 10, 10, 64), 10, 64, {5, 8, 9, 11, 13, 15, 16, 17, 18, 19}));

    const std::vector<uint32_t> lost{0, 1, 2, 5, 7, 9, 10, 14, 16};
    expect_singular(powers_of_two(9), lost);
    doca_ec_matrix* cauchy = bench.code(9, 9);
    EXPECT_TRUE(recovers(bench, cauchy, stripe_of(bench, cauchy, 9, 9, 64), 9, 64, lost));
}

TEST(Codes, AVandermondeShapeIsReportedExactlyIfSomeLossIsFatal) {
    const auto recovers_without = [](EcBench& bench, doca_ec_matrix* code, std::vector<uint32_t> missing) {
        doca_ec_matrix* matrix = nullptr;
        const bool regular = kForRecover(bench.ec, code, missing.data(), missing.size(), &matrix) == DOCA_SUCCESS;
        return regular && doca_ec_matrix_destroy(matrix) == DOCA_SUCCESS;
    };
    for (const auto& [k, m] : {std::pair<size_t, size_t>{1, 9}, {2, 10}, {12, 3}, {3, 4}, {8, 4}, {128, 32}}) {
        Peer fresh([&, k = k, m = m](Peer&) {  // A process reports a place once.
            EcBench bench;
            testing::internal::CaptureStderr();
            doca_ec_matrix* code = bench.code(k, m, DOCA_EC_MATRIX_TYPE_VANDERMONDE);
            const std::string finding = testing::internal::GetCapturedStderr();
            if (finding.empty()) {
                ASSERT_LT(k + m, 16U);
                for (uint32_t mask = 1; mask < 1U << (k + m); ++mask) {
                    std::vector<uint32_t> missing;
                    for (uint32_t i = 0; i < k + m; ++i) {
                        if ((mask >> i & 1) != 0) missing.push_back(i);
                    }
                    ASSERT_TRUE(missing.size() != m || recovers_without(bench, code, missing)) << k << "+" << m;
                }
                return;
            }
            ASSERT_THAT(finding, testing::HasSubstr("[unrecoverable-losses]"));
            std::istringstream named(finding.substr(finding.find("the blocks ") + 11));
            std::vector<uint32_t> missing;
            for (uint32_t index = 0; named >> index; named.ignore()) missing.push_back(index);
            EXPECT_EQ(missing.size(), m);
            EXPECT_FALSE(recovers_without(bench, code, missing));
            EXPECT_THAT(take_log(), testing::Contains(testing::HasSubstr("singular")));
        });
        fresh.join();
    }
}

TEST(Codes, OneParityBlockAtOddAddressesIsAppendedToTheData) {
    EcBench bench;
    const auto memory = bench.keep(random_bytes(2000, 4));
    doca_mmap* mmap = bench.map(memory);
    const auto input = memory.subspan(1, 3 * 320);
    doca_buf* output = bench.list(mmap, memory.subspan(1001, 500), false);
    ok(doca_buf_set_data_len(output, 2));
    Bytes expected = data_of(output);
    std::ranges::copy(isal_encode({3, 0, 200}, 3, {input.begin(), input.end()}), std::back_inserter(expected));
    ok(bench.run(bench.multiply(bench.raw({3, 0, 200}, 3, 1), bench.list(mmap, input, true), output)));
    EXPECT_EQ(data_of(output), expected);
}

TEST(Codes, OnlyAPlainXorParityIsItsOwnRecoveryMatrix) {
    EcBench bench;
    doca_buf* survivors = bench.source(Bytes(128, 3));
    doca_buf* lost = bench.destination(64);
    refused(bench.run(bench.recover(bench.code(2, 1, DOCA_EC_MATRIX_TYPE_CAUCHY), survivors, lost)),
            DOCA_ERROR_INVALID_VALUE);
    ok(bench.run(bench.recover(bench.code(2, 1, DOCA_EC_MATRIX_TYPE_VANDERMONDE), survivors, lost)));
    EXPECT_EQ(data_of(lost), Bytes(64, 0));
}

TEST(Codes, EveryKernelRecoversWhatAnotherEncoded) {
    EcBench best;
    const Bytes stripe = stripe_of(best, best.code(6, 3), 6, 3, 4160);
    size_t tried = 0;
    for (const char* name : kKernelNames) {
        const ScopedVariable kernel("SOFTDPU_EC_KERNEL", name);
        doca_ec* probe = nullptr;
        if (const doca_error_t status = doca_ec_create(best.device, &probe); status != DOCA_SUCCESS) {
            refused(status, DOCA_ERROR_NOT_SUPPORTED, {name, "scalar"});
            continue;
        }
        ok(doca_ec_destroy(probe));
        EcBench bench;
        EXPECT_STREQ(softdpu_ec_get_kernel_name(bench.ec), name);
        EXPECT_TRUE(recovers(bench, bench.code(6, 3), stripe, 6, 4160, {0, 4, 7})) << name;
        ++tried;
    }
    EXPECT_GE(tried, 1U);
}

TEST(Codes, SettersChangeWhatATaskDoes) {
    EcBench bench;
    doca_ec_task_create* task = nullptr;
    ok(doca_ec_task_create_allocate_init(bench.ec, nullptr, nullptr, nullptr, {.u64 = 5}, &task));
    doca_ec_matrix* matrix = bench.raw({2}, 1, 1);
    doca_buf* input = bench.source(Bytes(64, 0x80));
    doca_buf* output = bench.destination(64);
    doca_ec_task_create_set_coding_matrix(task, matrix);
    doca_ec_task_create_set_original_data_blocks(task, input);
    doca_ec_task_create_set_rdnc_blocks(task, output);
    EXPECT_EQ(doca_ec_task_create_get_coding_matrix(task), matrix);
    EXPECT_EQ(doca_ec_task_create_get_original_data_blocks(task), input);
    EXPECT_EQ(doca_ec_task_create_get_rdnc_blocks(task), output);
    EXPECT_EQ(doca_task_get_user_data(doca_ec_task_create_as_task(task)).u64, 5U);
    ok(bench.run(doca_ec_task_create_as_task(task)));
    EXPECT_EQ(data_of(output), Bytes(64, 0x1D));
}

}  // namespace softdpu::test
