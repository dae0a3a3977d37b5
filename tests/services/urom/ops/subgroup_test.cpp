// SPDX-License-Identifier: Apache-2.0
// Subgroups, and memory that comes and goes. The MPI offload's tests cover their data paths at length.
#include <poll.h>
#include <softdpu/error.h>
#include <sys/mman.h>

#include <csignal>
#include <fstream>

#include "services/urom/ops/ranks.hpp"

namespace softdpu::test {
namespace {

constexpr doca_error_t kWrong = DOCA_ERROR_INVALID_VALUE;

doca_error_t add_up(Rank& me, void* data, size_t count = 1) {
    return me.run(softdpu_urom_allreduce, data, data, count, SOFTDPU_UROM_INT32, SOFTDPU_UROM_SUM);
}

uint32_t add_buffer(Rank& me, softdpu_urom_buffer& buffer) {
    uint32_t index = 0;
    ok(me.run(softdpu_urom_buffer_add, &buffer, &index));
    return index;
}

using ChangingMemory = RanksInEachSetUp;
SOFTDPU_ON_EACH_GROUND(ChangingMemory);

TEST_P(ChangingMemory, AnAddedBufferServesBlocksAndAccumulatesUntilItIsRemoved) {
    on_ranks(2, [this](Rank& me) {
        me.join(64);
        std::array<int32_t, 6> own{};
        softdpu_urom_buffer buffer{ground.allocated ? nullptr : own.data(), sizeof(own), kAllRights};
        const uint32_t index = add_buffer(me, buffer);
        int32_t* local = me.as<int32_t>();
        std::ranges::copy(std::array{1, 2, 3}, local);
        const softdpu_urom_blocks odd{{me.next, index, 4}, 3, 4, 8};
        ok(me.run(softdpu_urom_put_blocks, local, odd));
        ok(me.run(softdpu_urom_accumulate, local, odd, SOFTDPU_UROM_INT32, SOFTDPU_UROM_PROD, local + 3));
        ok(me.run(softdpu_urom_get_blocks, odd, local + 6));
        EXPECT_THAT(std::vector(local + 3, local + 9), testing::ElementsAre(1, 2, 3, 1, 4, 9));
        ok(me.run(softdpu_urom_barrier));
        const auto* added = static_cast<int32_t*>(buffer.address);
        EXPECT_THAT(std::vector(added, added + 6), testing::ElementsAre(0, 1, 0, 4, 0, 9));

        refused(me.run(softdpu_urom_put_blocks, local, softdpu_urom_blocks{odd.first, 4, 4, 8}), kWrong,
                {"passes the end"});
        refused(me.run(softdpu_urom_put_blocks, local, softdpu_urom_blocks{odd.first, 2, 4, 2}), kWrong, {"overlap"});
        refused(me.run(softdpu_urom_accumulate, local, odd, SOFTDPU_UROM_INT64, SOFTDPU_UROM_SUM, nullptr), kWrong,
                {"whole number"});
        ok(me.run(softdpu_urom_buffer_remove, index));
        refused(me.run(softdpu_urom_put_blocks, local, odd), kWrong, {"was removed"});
        refused(me.run(softdpu_urom_buffer_remove, index), kWrong, {"was removed"});
        refused(add_up(me, buffer.address), kWrong, {"none of the group's buffers"});
    });
}

TEST_P(ChangingMemory, AnyMemoryIsLocalMemoryOnceThatIsAllowed) {
    on_ranks(2, [](Rank& me) {
        me.join(8);
        int32_t on_the_stack = 21;
        refused(add_up(me, &on_the_stack), kWrong, {"softdpu_urom_allow_any_memory"});
        ok(softdpu_urom_allow_any_memory(me.group));
        ok(add_up(me, &on_the_stack));
        EXPECT_EQ(on_the_stack, 42);
        for (int32_t turn = 1; turn <= 3; ++turn) {
            void* shared = nullptr;
            ok(softdpu_urom_memory_alloc(4096, &shared));
            *static_cast<int32_t*>(shared) = turn;
            ok(add_up(me, shared));
            EXPECT_EQ(*static_cast<int32_t*>(shared), 2 * turn);
            ok(softdpu_urom_memory_free(shared));
        }
        EXPECT_EQ(softdpu_urom_memory_free(&on_the_stack), DOCA_ERROR_NOT_FOUND);
    });
}

using StaleMemory = Ranks;

TEST_F(StaleMemory, OfAnEarlierGroupIsRefusedWhateverWasMappedSince) {
    on_ranks(1, [](Rank& me) {
        softdpu_urom_buffer buffer{nullptr, 1 << 20, kAllRights};
        me.config.buffers = &buffer;
        me.config.buffer_count = 1;
        ok(softdpu_urom_group_create(&me.config, &me.group));
        me.leave();
        EXPECT_NE(::mmap(buffer.address, buffer.length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                  buffer.address);
        refused(softdpu_urom_group_create(&me.config, &me.group), kWrong, {"null again"});
    });
}

TEST_P(ChangingMemory, AWorkerThatResumesAfterAFailureWritesNothing) {
    start_daemon();
    on_ranks(1, [this](Rank& me) {
        me.config.timeout_ms = 200;
        me.config.worker_id = 7;
        me.join(64);
        // A second group keeps the worker alive, and tells when that has caught up.
        softdpu_urom_config config = me.config;
        config.buffer_count = 0;
        softdpu_urom_group* other = nullptr;
        ok(softdpu_urom_group_create(&config, &other));
        *me.as<int32_t>() = 5;
        const pid_t worker = workers().at(0);
        ::kill(worker, SIGSTOP);
        eventually([&] {
            std::string stat;
            return std::getline(std::ifstream("/proc/" + std::to_string(worker) + "/stat"), stat) &&
                   stat.find(") T") != std::string::npos;
        });
        refused(me.run(softdpu_urom_put, me.as<void>(), softdpu_urom_remote{0, 0, 4}, 4U), DOCA_ERROR_IO_FAILED,
                {"does not answer"});
        ::kill(worker, SIGCONT);
        softdpu_urom_counters counters{};
        for (int turn = 0; turn < 10; ++turn) ok(softdpu_urom_get_counters(other, &counters));
        EXPECT_THAT(std::vector(me.as<int32_t>(), me.as<int32_t>() + 2), testing::ElementsAre(5, 0));
        ok(softdpu_urom_group_destroy(other));
    });
}

using Subgroups = Ranks;

TEST_F(Subgroups, KeepWhatARankSendsBeforeAnotherHasMadeThem) {
    on_ranks(3, [](Rank& me) {
        me.config.timeout_ms = 200;
        me.join(1 << 20);
        if (me.rank == 1) return me.meet();
        if (me.rank == 2) ::usleep(500000);
        softdpu_urom_group* whole = me.group;
        ok(softdpu_urom_subgroup_create(whole, std::array<uint32_t, 2>{2, 0}.data(), 2, 9, &me.group));
        std::ranges::fill(me.bytes(), me.rank + 1);
        ok(me.run(softdpu_urom_broadcast, me.as<void>(), 1U << 20, 1U));
        EXPECT_EQ(std::ranges::count(me.bytes(), 1), 1 << 20);
        refused(softdpu_urom_group_destroy(whole), DOCA_ERROR_IN_USE, {"subgroups"});
        me.leave();
        me.group = whole;
        me.meet();
    });
}

TEST_F(Subgroups, RefuseBadListsAndUsedIds) {
    on_ranks(2, [](Rank& me) {
        me.join(8);
        softdpu_urom_group* made = nullptr;
        const auto create = [&](std::vector<uint32_t> ranks, uint64_t id) {
            return softdpu_urom_subgroup_create(me.group, ranks.data(), static_cast<uint32_t>(ranks.size()), id, &made);
        };
        refused(create({me.next}, 1), kWrong, {"lacks this rank"});
        refused(create({me.rank, me.rank}, 1), kWrong, {"listed twice"});
        refused(create({me.rank, 2}, 1), kWrong, {"not in a group of 2"});
        refused(create({me.rank}, 0), kWrong, {"is 0"});
        ok(create({me.rank}, 1));
        ok(softdpu_urom_group_destroy(made));
        refused(create({me.rank}, 1), kWrong, {"used it before"});
        ok(softdpu_urom_is_exposed(me.group, "alltoallv"));
        refused(softdpu_urom_is_exposed(me.group, "scan"), kWrong, {"'scan'"});
    });
}

using Locks = Ranks;

TEST_F(Locks, MakeAWriterWaitForAReaderAndWakeItsHost) {
    on_ranks(2, [](Rank& me) {
        me.join(8);
        refused(me.run(softdpu_urom_lock, 0U, 3U, SOFTDPU_UROM_UNLOCK), DOCA_ERROR_BAD_STATE, {"does not hold"});
        refused(me.run(softdpu_urom_lock, 0U, 16U, SOFTDPU_UROM_LOCK_SHARED), kWrong, {"no lock 16"});
        if (me.rank == 0) {
            ok(me.run(softdpu_urom_lock, 0U, 3U, SOFTDPU_UROM_LOCK_SHARED));
            me.meet();
            me.meet();
            ok(me.run(softdpu_urom_lock, 0U, 3U, SOFTDPU_UROM_UNLOCK));
            return me.meet();
        }
        me.meet();
        const softdpu_urom_request waiting = me.start(softdpu_urom_lock, 0U, 3U, SOFTDPU_UROM_LOCK_EXCLUSIVE);
        ok(me.run(softdpu_urom_lock, 0U, 4U, SOFTDPU_UROM_LOCK_EXCLUSIVE));
        softdpu_urom_request ended = 0;
        EXPECT_EQ(softdpu_urom_test_any(me.group, &ended), DOCA_ERROR_IN_PROGRESS);
        pollfd event{-1, POLLIN, 0};
        ok(softdpu_urom_arm(me.group, &event.fd));
        me.meet();
        EXPECT_EQ(::poll(&event, 1, 10000), 1);
        eventually([&] { return softdpu_urom_test_any(me.group, &ended) == DOCA_SUCCESS; });
        EXPECT_EQ(ended, waiting);
        me.meet();
    });
}

using Fabric = Ranks;

TEST_F(Fabric, ThatIsCutFailsEveryRankAfterTheTimeout) {
    variables.emplace_back("SOFTDPU_FAULT", "urom.fabric:drop:nth=20");
    on_ranks(2, [](Rank& me) {
        me.config.timeout_ms = 200;
        me.join(8);
        doca_error_t status = DOCA_SUCCESS;
        for (int turn = 0; turn < 40 && status == DOCA_SUCCESS; ++turn) status = me.run(softdpu_urom_barrier);
        EXPECT_EQ(status, DOCA_ERROR_IO_FAILED);
        EXPECT_THAT(softdpu_last_error(), testing::HasSubstr("is lost"));
        me.meet();
    });
}

}  // namespace
}  // namespace softdpu::test
