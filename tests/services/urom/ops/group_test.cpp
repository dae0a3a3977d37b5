// SPDX-License-Identifier: Apache-2.0
// Making groups, requests, and what collectives refuse. against_mpi.cpp checks the collectives' results.
#include <cmath>
#include <fstream>
#include <thread>

#include "services/urom/ops/ranks.hpp"

namespace softdpu::test {
namespace {

using Groups = Ranks;
constexpr doca_error_t kBadValue = DOCA_ERROR_INVALID_VALUE;

doca_error_t sum(Rank& me, const void* send, void* receive, size_t count) {
    return me.run(softdpu_urom_allreduce, send, receive, count, SOFTDPU_UROM_INT32, SOFTDPU_UROM_SUM);
}

TEST_F(Groups, NeedADaemon) {
    needs_daemon = false;
    on_ranks(2, [](Rank& me) { EXPECT_EQ(me.try_join(8), DOCA_ERROR_NOT_PERMITTED); });
}

TEST_F(Groups, OneRanksBadConfigurationFailsAll) {
    on_ranks(2, [](Rank& me) {
        const auto expect_refusal = [&](std::string_view words, std::vector<softdpu_urom_buffer> buffers,
                                        uint32_t requests = 0) {
            softdpu_urom_config config = me.config;
            if (me.rank == 1) {
                config.buffers = buffers.data();
                config.buffer_count = buffers.size();
                config.max_requests = requests;
            }
            refused(softdpu_urom_group_create(&config, &me.group), kBadValue, {me.rank == 1 ? words : "rank 1"});
            EXPECT_EQ(me.group, nullptr);
        };
        char bytes[16];
        expect_refusal("overlap", {{bytes, 9, 0}, {bytes + 8, 8, 0}});
        expect_refusal("length 0", {{bytes, 0, 0}});
        expect_refusal("access 0x20", {{bytes, 8, DOCA_ACCESS_FLAG_PCI_READ_WRITE}});
        expect_refusal("at most 256", std::vector<softdpu_urom_buffer>(257));
        expect_refusal("power of two", {}, 3);

        softdpu_urom_config config = me.config;
        config.oob.oob_index = 2;
        refused(softdpu_urom_group_create(&config, &me.group), kBadValue, {"index 2 of 2"});
        config.oob.req_test = nullptr;
        refused(softdpu_urom_group_create(&config, &me.group), kBadValue, {"req_test"});
        refused(softdpu_urom_group_create(nullptr, &me.group), kBadValue, {"config", "null"});
        me.join(0, {});
        ok(me.run(softdpu_urom_barrier));
    });
}

TEST_F(Groups, RequestsAreLimitedAndEndOnce) {
    on_ranks(2, [](Rank& me) {
        me.config.max_requests = 2;
        me.join(8);
        if (me.rank == 1) me.meet();
        const softdpu_urom_request first = me.start(softdpu_urom_barrier);
        const softdpu_urom_request second = me.start(softdpu_urom_fence);
        softdpu_urom_request third = 0;
        refused(softdpu_urom_fence(me.group, &third), DOCA_ERROR_AGAIN, {"all 2 requests"});
        if (me.rank == 0) {
            me.counters();  // The worker has seen both by now.
            EXPECT_EQ(softdpu_urom_test(me.group, first), DOCA_ERROR_IN_PROGRESS);
            EXPECT_EQ(softdpu_urom_test(me.group, second), DOCA_ERROR_IN_PROGRESS);
            me.meet();
        }
        ok(me.wait(second));
        ok(softdpu_urom_test(me.group, first));
        third = me.start(softdpu_urom_fence);
        for (const softdpu_urom_request stale : {first, second, uint64_t{0}, ~uint64_t{0}}) {
            refused(me.wait(stale), kBadValue, {"has ended"});
        }
        ok(me.wait(third));
    });
}

TEST_F(Groups, WhatTheDaemonWithholdsIsNotSupported) {
    start_daemon({"--operations", "get,compare-swap", "--collectives", "allreduce"});
    on_ranks(2, [](Rank& me) {
        me.join(64);
        char* data = me.as<char>();
        const softdpu_urom_remote there{me.next, 0, 32};
        constexpr doca_error_t kWithheld = DOCA_ERROR_NOT_SUPPORTED;
        refused(me.run(softdpu_urom_put, data, there, 8U), kWithheld, {"put", "--operations"});
        refused(me.run(softdpu_urom_fence), kWithheld, {"fence"});
        refused(me.run(softdpu_urom_fetch_add, there, 8U, 1U, nullptr), kWithheld, {"fetch-add"});
        refused(me.run(softdpu_urom_swap, there, 8U, 1U, nullptr), kWithheld, {"swap"});
        refused(me.run(softdpu_urom_barrier), kWithheld, {"barrier", "--collectives"});
        refused(me.run(softdpu_urom_broadcast, data, 8U, 0U), kWithheld, {"broadcast"});
        refused(me.run(softdpu_urom_reduce, data, data, 1U, SOFTDPU_UROM_INT8, SOFTDPU_UROM_SUM, 0U), kWithheld,
                {"reduce"});
        refused(me.run(softdpu_urom_allgather, data, data + 8, 8U), kWithheld, {"allgather"});
        refused(me.run(softdpu_urom_alltoall, data, data, 8U), kWithheld, {"alltoall"});
        ok(me.run(softdpu_urom_get, there, data, 8U));
        ok(me.run(softdpu_urom_compare_swap, there, 8U, 0U, 1U, nullptr));
        ok(sum(me, data, data, 1));
    });
}

TEST_F(Groups, TheTargetsDaemonHasASayToo) {
    start_daemon();
    const std::string other_node = folder.path() / "other";
    std::optional<ScopedVariable> there(std::in_place, "SOFTDPU_DIR", other_node);
    const Daemon strict({"--operations", "get"});
    there.reset();
    on_ranks(2, [&](Rank& me) {
        if (me.rank == 1) there.emplace("SOFTDPU_DIR", other_node);
        me.join(8);
        const softdpu_urom_remote word{me.next, 0, 0};
        refused(me.run(softdpu_urom_put, me.as<void>(), word, 8U), DOCA_ERROR_NOT_SUPPORTED, {"does not expose"});
        ok(me.run(softdpu_urom_get, word, me.as<void>(), 8U));
        me.meet();
    });
}

TEST_F(Groups, NeedRoomForTheirCommands) {
    start_daemon({"--max-msg-size", "64"});
    on_ranks(1, [](Rank& me) { refused(me.try_join(8), DOCA_ERROR_NOT_SUPPORTED, {"--max-msg-size", "96"}); });
}

TEST_F(Groups, ACollectiveThatAllRefuseLeavesTheGroupUsable) {
    on_ranks(2, [](Rank& me) {
        me.join(64, {kAllRights, DOCA_ACCESS_FLAG_LOCAL_READ_ONLY});
        int32_t* data = me.as<int32_t>();
        refused(sum(me, data, data, 17), kBadValue, {"allreduce", "68 bytes"});
        refused(sum(me, data, data, SIZE_MAX / 4 + 2), kBadValue, {"too large"});
        refused(sum(me, data, nullptr, 1), kBadValue, {"room to receive", "none of the group's buffers"});
        refused(sum(me, data, data + 1, 2), kBadValue, {"overlaps"});
        refused(sum(me, data, me.as<void>(1), 2), DOCA_ERROR_NOT_PERMITTED, {"LOCAL_READ_WRITE"});
        refused(me.run(softdpu_urom_allreduce, data, data, 1U, SOFTDPU_UROM_FLOAT, SOFTDPU_UROM_BOR), kBadValue,
                {"BOR is for integers only"});
        refused(me.run(softdpu_urom_allreduce, data, data, 1U, softdpu_urom_type(10), SOFTDPU_UROM_SUM), kBadValue,
                {"type 10"});
        refused(me.run(softdpu_urom_allreduce, data, data, 1U, SOFTDPU_UROM_INT8, softdpu_urom_op(10)), kBadValue,
                {"operator 10"});
        refused(me.run(softdpu_urom_broadcast, data, 4U, 2U), kBadValue, {"no rank 2"});
        refused(me.run(softdpu_urom_allgather, data + me.next, data, 4U), kBadValue, {"overlaps"});
        refused(me.run(softdpu_urom_alltoall, data, data, 33U), kBadValue, {"66 bytes"});
        *me.as<int32_t>(1) = 21;
        ok(sum(me, me.as<void>(1), data, 1));
        EXPECT_EQ(*data, 42);
    });
}

TEST_F(Groups, TheNextCollectiveCannotStandInForOneThatARankRefused) {
    on_ranks(2, [](Rank& me) {
        for (const uint32_t root : {0, 1}) {
            me.join(1 << 20);
            if (me.rank == 0) refused(me.run(softdpu_urom_broadcast, nullptr, 1U << 20, root), kBadValue, {"none of"});
            doca_error_t status = me.run(softdpu_urom_broadcast, me.as<void>(), 1U << 20, root);
            if (status == DOCA_SUCCESS) status = me.run(softdpu_urom_barrier);
            refused(status, kBadValue, {"only one of them refused it"});
            me.meet();
            me.leave();
        }
    });
}

TEST_F(Groups, RanksThatDisagreeAllFail) {
    on_ranks(3, [](Rank& me) {
        const auto expect_disagreement = [&](const std::function<doca_error_t()>& collective) {
            me.join(1 << 20);
            doca_error_t status = collective();
            if (status == DOCA_SUCCESS) status = me.run(softdpu_urom_barrier);
            refused(status, kBadValue, {"differ in the kind, size"});
            me.meet();
            me.leave();
        };
        expect_disagreement([&] { return sum(me, me.as<void>(), me.as<void>(), me.rank == 1 ? 100000 : 4); });
        expect_disagreement([&] { return sum(me, me.as<void>(), me.as<void>(), me.rank == 1 ? 0 : 4); });
        // Here all wait, and nobody sends.
        expect_disagreement([&] { return me.run(softdpu_urom_broadcast, me.as<void>(), 8U, me.next); });
    });
}

TEST_F(Groups, ARootThatRunsAheadLosesNothing) {
    on_ranks(2, [](Rank& me) {
        me.join(50);
        if (me.rank == 1) me.meet();
        std::vector<softdpu_urom_request> requests;
        for (uint8_t i = 0; i < 50; ++i) {
            if (me.rank == 0) me.bytes()[i] = i;
            requests.push_back(me.start(softdpu_urom_broadcast, &me.bytes()[i], 1U, 0U));
        }
        if (me.rank == 0) {
            eventually([&] { return me.counters().steps >= 16; });
            EXPECT_EQ(me.counters().steps, 16U);
            me.meet();
        }
        for (uint8_t i = 0; i < 50; ++i) {
            ok(me.wait(requests[i]));
            EXPECT_EQ(me.bytes()[i], i);
        }
    });
}

TEST_F(Groups, AllRanksGetTheSameBitsFromFloats) {
    on_ranks(5, [](Rank& me) {
        me.join(1 << 17);
        for (const size_t count : {100, 1 << 14}) {
            for (const softdpu_urom_op op : {SOFTDPU_UROM_SUM, SOFTDPU_UROM_MIN}) {
                float* own = me.as<float>();
                for (size_t i = 0; i < count; ++i) {
                    own[i] = i == me.rank ? NAN : std::pow(-7.3F, static_cast<float>((i + me.rank) % 11));
                }
                ok(me.run(softdpu_urom_allreduce, own, own, count, SOFTDPU_UROM_FLOAT, op));
                const Bytes result(me.bytes().begin(), me.bytes().end());
                ok(me.run(softdpu_urom_broadcast, own, count * 4, 0U));
                EXPECT_TRUE(std::ranges::equal(me.bytes(), result));
            }
        }
    });
}

TEST_F(Groups, AllreduceSendsTheLeastAndStagesAFixedAmount) {
    on_ranks(4, [](Rank& me) {
        constexpr size_t kBytes = 16 << 20;
        me.join(kBytes);
        ok(sum(me, me.as<void>(), me.as<void>(), 1));
        EXPECT_EQ(me.counters().steps, 2U);
        ok(sum(me, me.as<void>(), me.as<void>(), kBytes / 4));
        EXPECT_EQ(me.counters().bytes_sent, 8 + 2 * kBytes * 3 / 4);
        EXPECT_LE(me.counters().staging_bytes, 2U << 20);
    });
}

TEST_F(Groups, RanksAndGroupsCanShareAWorker) {
    on_ranks(3, [this](Rank& me) {
        me.config.worker_id = 77;
        me.join(1 << 20);
        softdpu_urom_group* outer = me.group;
        int32_t* outer_data = me.as<int32_t>();
        std::fill_n(outer_data, 1 << 18, 1);
        softdpu_urom_request request = 0;
        ok(softdpu_urom_allreduce(outer, outer_data, outer_data, 1 << 18, SOFTDPU_UROM_INT32, SOFTDPU_UROM_SUM,
                                  &request));
        me.join(8);
        *me.as<int32_t>() = 5;
        ok(sum(me, me.as<void>(), me.as<void>(), 1));
        EXPECT_EQ(*me.as<int32_t>(), 15);
        refused(sum(me, outer_data, outer_data, 1), kBadValue, {"none of the group's buffers"});
        EXPECT_EQ(workers().size(), 1U);
        me.leave();
        me.group = outer;
        ok(me.wait(request));
        EXPECT_EQ(std::count(outer_data, outer_data + (1 << 18), 3), 1 << 18);
    });
}

TEST_F(Groups, AWorkerThatStaysForgetsThoseThatEnded) {
    on_ranks(2, [this](Rank& me) {
        softdpu_urom_config alone{};
        constexpr auto kDone = [](void*) { return DOCA_SUCCESS; };
        constexpr auto kCopy = [](void* send, void* receive, size_t size, void*, void**) {
            return std::memcpy(receive, send, size), DOCA_SUCCESS;
        };
        alone.oob = {kCopy, kDone, kDone, nullptr, 1, 0};
        alone.worker_id = me.config.worker_id = me.rank == 0 ? 9 : 0;
        softdpu_urom_group* keeper = nullptr;
        if (me.rank == 0) ok(softdpu_urom_group_create(&alone, &keeper));
        for (int turn = 0; turn < 4; ++turn) {
            me.join(1 << 20);
            ok(sum(me, me.as<void>(), me.as<void>(), 1 << 18));
            me.leave();
            me.meet();
            eventually([&] { return workers().size() == 1; });
            me.meet();
        }
        me.group = keeper;
        if (me.rank != 0) return;
        // Its own staging memory, and that of the last peer or two.
        eventually([&] {
            std::ifstream maps("/proc/" + std::to_string(workers().at(0)) + "/maps");
            int mapped = 0;
            for (std::string line; std::getline(maps, line);) mapped += line.find("memfd:softdpu-urom-") != line.npos;
            return mapped > 0 && mapped <= 3;
        });
    });
}

TEST_F(Groups, IdleWorkersSleep) {
    on_ranks(2, [this](Rank& me) {
        me.join(8);
        ok(me.run(softdpu_urom_barrier));
        // The time that a process has run stands still only if it neither spins nor wakes.
        const auto time_run = [&] {
            std::string times;
            for (const pid_t worker : workers()) {
                clockid_t clock{};
                timespec time{};
                ::clock_getcpuclockid(worker, &clock);
                ::clock_gettime(clock, &time);
                times += std::to_string(time.tv_sec) + "." + std::to_string(time.tv_nsec) + " ";
            }
            return times;
        };
        eventually([&] {
            const std::string before = time_run();
            std::this_thread::sleep_for(std::chrono::milliseconds(250));
            return !before.empty() && time_run() == before;
        });
        me.meet();
        ok(me.run(softdpu_urom_barrier));
    });
}

TEST_F(Groups, ABroadcastWaitsForEachReceiverOfASharedWorker) {
    on_ranks(3, [](Rank& me) {
        constexpr size_t kLength = 65536;
        me.config.worker_id = me.rank == 0 ? 0 : 77;
        me.join(2 * kLength);
        for (int turn = 0; turn < 3; ++turn) ok(me.run(softdpu_urom_barrier));  // Workers lend once they have met.
        Bytes expected = random_bytes(2 * kLength, 1);
        if (me.rank == 0) std::ranges::copy(expected, me.bytes().begin());
        if (me.rank == 2) me.meet();
        const auto first = me.start(softdpu_urom_broadcast, me.as<char>(), kLength, 0U);
        const auto second = me.start(softdpu_urom_broadcast, me.as<char>() + kLength, kLength, 0U);
        if (me.rank == 1) ok(me.wait(first));
        if (me.rank != 2) {
            std::this_thread::sleep_for(std::chrono::milliseconds(200));  // Time to reuse the segment too early.
            me.meet();
        }
        if (me.rank != 1) ok(me.wait(first));
        ok(me.wait(second));
        EXPECT_TRUE(std::ranges::equal(me.bytes(), expected));
    });
}

TEST_F(Groups, AFullQueueHasRoomForTheLibrarysOwnCalls) {
    start_daemon({"--queue-depth", "4"});
    on_ranks(2, [](Rank& me) {
        me.join(8);
        if (me.rank == 1) me.meet();
        std::array<softdpu_urom_request, 3> requests{};
        for (softdpu_urom_request& request : requests) request = me.start(softdpu_urom_barrier);
        if (me.rank == 0) {
            softdpu_urom_request extra = 0;
            for (int turn = 0; turn < 2; ++turn) {
                EXPECT_EQ(softdpu_urom_barrier(me.group, &extra), DOCA_ERROR_AGAIN);
                me.counters();
            }
            me.meet();
        }
        for (const softdpu_urom_request request : requests) ok(me.wait(request));
        ok(me.run(softdpu_urom_barrier));
    });
}

TEST_F(Groups, ACountOfZeroAgainstOneFailsBothAndEachNamesItsCall) {
    on_ranks(2, [](Rank& me) {
        me.join(8);
        refused(
            me.run(softdpu_urom_allreduce, me.as<void>(), me.as<void>(), me.rank, SOFTDPU_UROM_INT64, SOFTDPU_UROM_MAX),
            kBadValue, {"differ", "allreduce of " + std::to_string(me.rank) + " INT64 with MAX"});
        me.meet();
    });
}

}  // namespace
}  // namespace softdpu::test
