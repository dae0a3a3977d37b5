// SPDX-License-Identifier: Apache-2.0
#include <atomic>
#include <numeric>
#include <random>
#include <utility>

#include "services/urom/ops/ranks.hpp"

namespace softdpu::test {
namespace {

using Remote = softdpu_urom_remote;
using OneSided = RanksInEachSetUp;
SOFTDPU_ON_EACH_GROUND(OneSided);

// Every rank draws the same transfers, and so has a model of all ranks' memory.
TEST_P(OneSided, RandomPutsAndGetsBetweenFencesMatchAModel) {
    on_ranks(3, [](Rank& me) {
        constexpr size_t kLength = (5 << 20) / 2;
        me.join(kLength, {kAllRights, kAllRights});
        std::vector<std::array<Bytes, 2>> model(me.size);
        for (uint32_t rank = 0; rank < me.size; ++rank) model[rank] = {random_bytes(kLength, rank), Bytes(kLength)};
        std::ranges::copy(model[me.rank][0], me.bytes().begin());
        std::mt19937 random(7);
        for (uint32_t origin = 0; origin < me.size; ++origin) {
            std::vector<softdpu_urom_request> requests{me.start(softdpu_urom_barrier), me.start(softdpu_urom_fence)};
            for (int turn = 0; turn < 24; ++turn) {
                const size_t length = turn == 0 ? 0 : turn < 3 ? kLength : random() % (size_t{2} << random() % 21);
                const size_t here = random() % (kLength - length + 1);
                const auto buffer = static_cast<uint32_t>(random() % 2);
                const Remote there{static_cast<uint32_t>(random() % me.size), buffer,
                                   random() % (kLength - length + 1)};
                uint8_t* local = model[origin][1 - buffer].data() + here;
                uint8_t* remote = model[there.rank][buffer].data() + there.offset;
                const bool puts = turn % 2 == 0;
                std::memcpy(puts ? remote : local, puts ? local : remote, length);
                if (origin != me.rank) continue;
                uint8_t* own = me.bytes(1 - buffer).data() + here;
                requests.push_back(puts ? me.start(softdpu_urom_put, own, there, length)
                                        : me.start(softdpu_urom_get, there, own, length));
                requests.push_back(me.start(softdpu_urom_fence));
            }
            requests.push_back(me.start(softdpu_urom_barrier));
            for (const softdpu_urom_request request : requests) ok(me.wait(request));
            for (const int buffer : {0, 1}) EXPECT_TRUE(std::ranges::equal(me.bytes(buffer), model[me.rank][buffer]));
        }
    });
}

TEST_P(OneSided, AllRanksPutAndGetAtOnce) {
    on_ranks(3, [](Rank& me) {
        constexpr size_t kShare = 3 << 20;
        me.join(kShare * me.size, {kAllRights, kAllRights, kAllRights});
        std::ranges::fill(me.bytes(0), me.rank + 1);
        me.meet();
        std::vector<softdpu_urom_request> requests;
        for (uint32_t rank = 0; rank < me.size; ++rank) {
            requests.push_back(me.start(softdpu_urom_put, me.as<char>(), Remote{rank, 1, me.rank * kShare}, kShare));
            requests.push_back(me.start(softdpu_urom_get, Remote{rank, 0, 0}, me.as<char>(2) + rank * kShare, kShare));
        }
        for (const softdpu_urom_request request : requests) ok(me.wait(request));
        me.meet();
        Bytes expected;
        for (const uint8_t value : Bytes{1, 2, 3}) expected.insert(expected.end(), kShare, value);
        for (const int buffer : {1, 2}) EXPECT_TRUE(std::ranges::equal(me.bytes(buffer), expected));
        EXPECT_LE(me.counters().staging_bytes, 3U << 20);
    });
}

TEST_P(OneSided, AtomicsGiveTheOldValueAndTouchOnlyTheirWord) {
    on_ranks(2, [](Rank& me) {
        me.join(32);
        std::ranges::fill(me.bytes(), 0xFF);
        me.meet();
        for (const size_t width : {4, 8}) {
            const Remote word{me.next, 0, width == 4 ? 4U : 16U};
            const uint64_t ones = ~uint64_t{0} >> (64 - 8 * width);
            uint64_t old = 0;
            ok(me.run(softdpu_urom_fetch_add, word, width, 3U, &old));
            EXPECT_EQ(old, ones);
            ok(me.run(softdpu_urom_swap, word, width, ones - 1, &old));
            EXPECT_EQ(old, 2U);
            ok(me.run(softdpu_urom_compare_swap, word, width, 2U, 9U, &old));
            EXPECT_EQ(old, ones - 1);
            ok(me.run(softdpu_urom_compare_swap, word, width, ones - 1, 7U, &old));
            EXPECT_EQ(old, ones - 1);
            ok(me.run(softdpu_urom_fetch_add, word, width, 1U, nullptr));
        }
        me.meet();
        EXPECT_THAT(std::vector(me.as<uint32_t>(), me.as<uint32_t>() + 8),
                    testing::ElementsAre(~0U, 8, ~0U, ~0U, 8, 0, ~0U, ~0U));
    });
}

TEST_P(OneSided, FetchAddsFromFourRanksAndTheTargetsCpuLoseNothing) {
    on_ranks(4, [](Rank& me) {
        constexpr size_t kEach = 256;
        me.join(4 * kEach * 8, {kAllRights, kAllRights});
        const std::atomic_ref word(*me.as<uint64_t>());
        // The workers count in the low half, and the CPU in the high one.
        uint64_t* tickets = me.as<uint64_t>(1) + me.rank * kEach;
        uint64_t own_adds = 0;
        for (size_t batch = 0; batch < kEach; batch += 32) {
            std::array<softdpu_urom_request, 32> requests{};
            for (size_t i = 0; i < 32; ++i) {
                requests[i] = me.start(softdpu_urom_fetch_add, Remote{0, 0, 0}, 8U, 1U, &tickets[batch + i]);
            }
            for (int i = 0; me.rank == 0 && i < 50000; ++i, ++own_adds) word += uint64_t{1} << 32;
            for (const softdpu_urom_request request : requests) ok(me.wait(request));
        }
        ok(me.run(softdpu_urom_allgather, tickets, me.as<void>(1), kEach * 8));
        std::vector<uint32_t> all(me.as<uint64_t>(1), me.as<uint64_t>(1) + 4 * kEach);
        std::vector<uint32_t> expected(all.size());
        std::iota(expected.begin(), expected.end(), 0);
        std::ranges::sort(all);
        EXPECT_EQ(all, expected);
        EXPECT_EQ(word, me.rank == 0 ? own_adds << 32 | 4 * kEach : 0);
    });
}

TEST_P(OneSided, OnlyExportedRangesAreReachedAndOnlyWithTheirRights) {
    on_ranks(2, [](Rank& me) {
        me.join(64, {kAllRights, DOCA_ACCESS_FLAG_RDMA_READ, kAllRights & ~DOCA_ACCESS_FLAG_RDMA_READ,
                     DOCA_ACCESS_FLAG_LOCAL_READ_WRITE});
        uint8_t* own = me.as<uint8_t>();
        std::fill_n(own, 8, 1);
        const auto put = [&](Remote to, size_t length) { return me.run(softdpu_urom_put, own, to, length); };
        const auto add = [&](Remote word, size_t width, uint64_t value = 1) {
            return me.run(softdpu_urom_fetch_add, word, width, value, nullptr);
        };
        constexpr doca_error_t kInvalid = DOCA_ERROR_INVALID_VALUE;
        refused(put({me.next, 0, 57}, 8), kInvalid, {"put", "8 bytes at offset 57", "has 64 bytes"});
        refused(put({me.next, 0, UINT64_MAX - 3}, 8), kInvalid, {"passes the end"});
        refused(put({me.next, 0, 8}, SIZE_MAX), kInvalid, {"passes the end"});
        refused(put({me.next, 4, 0}, 8), kInvalid, {"has 4 buffers"});
        refused(put({2, 0, 0}, 8), kInvalid, {"no rank 2"});
        refused(me.run(softdpu_urom_put, &me, Remote{me.next, 0, 8}, 8U), kInvalid, {"none of the group's buffers"});
        refused(me.run(softdpu_urom_get, Remote{me.next, 0, 0}, own + 60, 8U), kInvalid, {"target", "offset 60"});
        refused(me.run(softdpu_urom_get, Remote{me.next, 0, 60}, own, 8U), kInvalid, {"source", "offset 60"});
        refused(add({me.next, 0, 64}, 4), kInvalid, {"passes the end"});
        refused(add({me.next, 0, 12}, 8), kInvalid, {"not aligned"});
        refused(add({me.next, 0, 8}, 2), kInvalid, {"4 or 8"});
        refused(add({me.next, 0, 8}, 4, uint64_t{1} << 32), kInvalid, {"does not fit"});

        constexpr doca_error_t kDenied = DOCA_ERROR_NOT_PERMITTED;
        for (const uint32_t buffer : {1, 3}) {
            refused(put({me.next, buffer, 8}, 8), kDenied, {"RDMA_WRITE"});
            refused(add({me.next, buffer, 8}, 8), kDenied, {"RDMA_ATOMIC"});
        }
        refused(me.run(softdpu_urom_get, Remote{me.next, 2, 0}, own, 8U), kDenied, {"RDMA_READ"});
        refused(me.run(softdpu_urom_get, Remote{me.next, 0, 0}, me.as<char>(1) + 8, 8U), kDenied, {"LOCAL_READ_WRITE"});

        ok(me.run(softdpu_urom_barrier));
        for (size_t buffer = 0; buffer < 4; ++buffer) EXPECT_EQ(std::ranges::count(me.bytes(buffer).subspan(8), 0), 56);
        me.meet();
        ok(put({me.next, 2, 56}, 8));
        me.meet();
        EXPECT_EQ(me.bytes(2)[63], 1);
    });
}

TEST_P(OneSided, NarrowAtomicsTakeNegativeValues) {
    on_ranks(2, [](Rank& me) {
        me.join(8);
        const Remote word{me.next, 0, 0};
        uint64_t old = 0;
        ok(me.run(softdpu_urom_fetch_add, word, 4U, static_cast<uint64_t>(-1), &old));
        ok(me.run(softdpu_urom_compare_swap, word, 4U, static_cast<uint64_t>(-1), static_cast<uint64_t>(INT32_MIN),
                  &old));
        EXPECT_EQ(old, UINT32_MAX);
        refused(me.run(softdpu_urom_swap, word, 4U, static_cast<uint64_t>(INT32_MIN) - 1, &old),
                DOCA_ERROR_INVALID_VALUE, {"does not fit"});
        me.meet();
        EXPECT_THAT(std::vector(me.as<int32_t>(), me.as<int32_t>() + 2), testing::ElementsAre(INT32_MIN, 0));
    });
}

TEST_P(OneSided, OverlapWithinARankIsRefused) {
    on_ranks(1, [](Rank& me) {
        me.join(64);
        char* own = me.as<char>();
        refused(me.run(softdpu_urom_put, own, Remote{0, 0, 15}, 16U), DOCA_ERROR_INVALID_VALUE, {"overlaps"});
        refused(me.run(softdpu_urom_get, Remote{0, 0, 15}, own, 16U), DOCA_ERROR_INVALID_VALUE, {"overlaps"});
        ok(me.run(softdpu_urom_put, own, Remote{0, 0, 16}, 16U));
        ok(me.run(softdpu_urom_put, own, Remote{0, 0, 0}, 16U));
    });
}

TEST_P(OneSided, AForkedChildReachesNeitherTheGroupNorItsBuffers) {
    on_ranks(2, [](Rank& me) {
        me.join(8);
        *me.as<uint64_t>() = 7;
        const softdpu_urom_request barrier = me.start(softdpu_urom_barrier);
        Peer([&](Peer&) {
            EXPECT_EQ(std::exchange(*me.as<uint64_t>(), 99), 7);
            EXPECT_EQ(me.wait(barrier), DOCA_ERROR_BAD_STATE);
            EXPECT_EQ(me.run(softdpu_urom_fence), DOCA_ERROR_BAD_STATE);
            take_log();
            ok(softdpu_urom_group_destroy(me.group));
            EXPECT_THAT(take_log(), testing::IsEmpty());
        }).join();
        ok(me.wait(barrier));
        uint64_t old = 0;
        ok(me.run(softdpu_urom_fetch_add, Remote{me.next, 0, 0}, size_t{8}, uint64_t{0}, &old));
        EXPECT_EQ(old, 7);
        ok(me.run(softdpu_urom_barrier));
    });
}

}  // namespace
}  // namespace softdpu::test
