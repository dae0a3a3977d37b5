// SPDX-License-Identifier: Apache-2.0
#include <sys/mman.h>

#include <csignal>
#include <thread>

#include "services/urom/ops/ranks.hpp"

namespace softdpu::test {
namespace {

using Faults = RanksInEachSetUp;
SOFTDPU_ON_EACH_GROUND(Faults);

constexpr size_t kFloats = 1 << 19;

doca_error_t big_allreduce(Rank& me) {
    return me.run(softdpu_urom_allreduce, me.as<void>(), me.as<void>(), kFloats, SOFTDPU_UROM_FLOAT, SOFTDPU_UROM_SUM);
}

/// Runs allreduces, with `fault` on rank 0 while one is in flight, until one fails.
void expect_failure_after(Rank& me, const std::function<void()>& fault) {
    me.join(4 * kFloats);
    ok(big_allreduce(me));
    me.meet();
    doca_error_t status = DOCA_SUCCESS;
    if (me.rank == 0) {
        const auto request = me.start(softdpu_urom_allreduce, me.as<void>(), me.as<void>(), kFloats, SOFTDPU_UROM_FLOAT,
                                      SOFTDPU_UROM_SUM);
        fault();
        status = me.wait(request);
    }
    while (status == DOCA_SUCCESS) status = big_allreduce(me);
    EXPECT_EQ(status, DOCA_ERROR_IO_FAILED);
    EXPECT_EQ(me.run(softdpu_urom_barrier), DOCA_ERROR_IO_FAILED);
}

TEST_P(Faults, ADeadHostFailsEveryRank) {
    on_ranks(4, [](Rank& me) { expect_failure_after(me, [] { ::_exit(0); }); });
    eventually([&] { return workers().empty(); });
}

TEST_P(Faults, AKilledWorkerFailsEveryRank) {
    on_ranks(4, [this](Rank& me) {
        expect_failure_after(me, [&] { ::kill(workers().at(1), SIGKILL); });
        me.meet();
        EXPECT_EQ(workers().size(), 3U);
        me.meet();
    });
}

TEST_P(Faults, PutsToARankThatLeftFail) {
    on_ranks(2, [](Rank& me) {
        me.join(8);
        ok(me.run(softdpu_urom_barrier));
        if (me.rank == 1) me.leave();
        me.meet();
        if (me.rank == 1) return;
        refused(me.run(softdpu_urom_put, me.as<void>(), softdpu_urom_remote{1, 0, 0}, 8U), DOCA_ERROR_IO_FAILED,
                {"rank 1 has left"});
    });
}

TEST_P(Faults, LeavingRightAfterTheLastCollectiveFailsNobody) {
    on_ranks(4, [](Rank& me) {
        me.config.worker_id = me.rank + 1;
        me.join(8);
        softdpu_urom_group* keeps_the_workers = std::exchange(me.group, nullptr);
        for (const size_t length : {1, 5000, 40000, 1 << 21}) {
            me.join(length);
            me.bytes().back() = static_cast<uint8_t>(me.rank + 1);
            ok(me.run(softdpu_urom_broadcast, me.as<void>(), length, 2U));
            EXPECT_EQ(me.bytes().back(), 3);
            me.leave();
        }
        me.group = keeps_the_workers;
        ok(me.run(softdpu_urom_barrier));
    });
}

using LostMemory = Ranks;

TEST_F(LostMemory, FailsEveryRank) {
    on_ranks(2, [this](Rank& me) {
        softdpu_urom_buffer buffer{::mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                                   4096, kAllRights};
        me.config.buffers = &buffer;
        me.config.buffer_count = 1;
        ok(softdpu_urom_group_create(&me.config, &me.group));
        if (me.rank == 1) ::mprotect(buffer.address, 4096, PROT_NONE);
        refused(me.run(softdpu_urom_allreduce, buffer.address, buffer.address, 1U, SOFTDPU_UROM_INT8, SOFTDPU_UROM_SUM),
                DOCA_ERROR_IO_FAILED, {"memory of rank 1 is out of its worker's reach"});
        EXPECT_THAT(daemon->log(), testing::Not(testing::HasSubstr("IO_FAILED) (DOCA")));
    });
}

TEST_F(LostMemory, IsRefusedWhenTheGroupIsMade) {
    on_ranks(1, [](Rank& me) {
        const auto page = static_cast<size_t>(::getpagesize());
        auto* pages =
            static_cast<char*>(::mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        ::mprotect(pages + page, page, PROT_READ);
        softdpu_urom_buffer buffer{pages, 3 * page, kAllRights};
        me.config.buffers = &buffer;
        me.config.buffer_count = 1;
        refused(softdpu_urom_group_create(&me.config, &me.group), DOCA_ERROR_INVALID_VALUE, {"read-only"});
        buffer.access = DOCA_ACCESS_FLAG_RDMA_READ;
        ok(softdpu_urom_group_create(&me.config, &me.group));
        me.leave();
        ::munmap(pages + page, page);
        refused(softdpu_urom_group_create(&me.config, &me.group), DOCA_ERROR_INVALID_VALUE,
                {"no readable memory", "null again"});
    });
}

using Silence = Ranks;

TEST_F(Silence, OfAWorkerFailsEveryRank) {
    start_daemon({"--queue-depth", "4"});
    on_ranks(3, [this](Rank& me) {
        me.config.timeout_ms = 1000;
        me.join(8);
        const std::vector<pid_t> all = workers();
        me.meet();
        if (me.rank == 0) ::kill(all.at(0), SIGSTOP);
        me.meet();
        // Even a full queue has room to ask whether the worker lives.
        std::vector<softdpu_urom_request> requests;
        for (softdpu_urom_request request = 0; softdpu_urom_barrier(me.group, &request) == DOCA_SUCCESS;) {
            requests.push_back(request);
        }
        take_log();
        for (const softdpu_urom_request request : requests) refused(me.wait(request), DOCA_ERROR_IO_FAILED, {"worker"});
        EXPECT_EQ(me.run(softdpu_urom_barrier), DOCA_ERROR_IO_FAILED);
        me.meet();
        if (me.rank == 0) ::kill(all.at(0), SIGCONT);
    });
}

TEST_F(Silence, OfItsOwnWorkerEndsTheRequestOfARankThatPolls) {
    on_ranks(1, [this](Rank& me) {
        me.config.timeout_ms = 200;
        me.join(8);
        ::kill(workers().at(0), SIGSTOP);
        doca_error_t status = DOCA_SUCCESS;
        while (status == DOCA_SUCCESS) {
            const auto request = me.start(softdpu_urom_barrier);
            eventually([&] { return (status = softdpu_urom_test(me.group, request)) != DOCA_ERROR_IN_PROGRESS; });
        }
        refused(status, DOCA_ERROR_IO_FAILED, {"worker does not answer"});
        me.leave();
        eventually([&] { return workers().empty(); });
    });
}

TEST_F(Silence, OfAHostIsWaitedFor) {
    on_ranks(2, [](Rank& me) {
        me.config.timeout_ms = 1500;
        me.join(4 * kFloats);
        if (me.rank == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3600));
        ok(big_allreduce(me));
    });
}

TEST_F(Silence, EndsWhenARankLeavesInTheMiddle) {
    on_ranks(3, [](Rank& me) {
        me.join(8);
        if (me.rank == 0) {
            me.start(softdpu_urom_barrier);
            me.leave();
        }
        me.meet();
        if (me.rank == 0) return;
        doca_error_t status = me.run(softdpu_urom_barrier);
        if (status == DOCA_SUCCESS) status = me.run(softdpu_urom_barrier);
        refused(status, DOCA_ERROR_IO_FAILED, {"rank 0"});
    });
}

using Endings = Ranks;

TEST_F(Endings, ARankThatLeftWithoutAWordIsNotJustCalledLost) {
    on_ranks(2, [this](Rank& me) {
        me.config.timeout_ms = 2000;
        me.join(8);
        if (me.rank == 1) return;
        eventually([&] { return workers().size() == 1; });
        refused(me.run(softdpu_urom_barrier), DOCA_ERROR_IO_FAILED, {"rank 1 has left"});
    });
}

TEST_F(Endings, AWorkerThatIsToldToEndDoesNotBlameItsHost) {
    on_ranks(1, [this](Rank& me) {
        me.join(8);
        ::kill(workers().at(0), SIGTERM);
        eventually([&] { return daemon->log().find("has failed") != std::string::npos; });
        EXPECT_THAT(daemon->log(), testing::HasSubstr("the worker of rank 0 was told to end"));
    });
}

TEST_F(Endings, AWorkerKilledWhileTheGroupIsMadeFailsEveryRank) {
    on_ranks(2, [this](Rank& me) {
        // The first exchange comes after the workers have started, and before the domain does.
        static const auto allgather = me.config.oob.allgather;
        static std::function<void()> once;
        once = [&] {
            if (me.rank == 0) {
                ::kill(workers().at(0), SIGKILL);
                eventually([&] { return workers().size() == 1; });
            }
            me.meet();
        };
        me.config.oob.allgather = [](void* send, void* receive, size_t length, void* own, void** request) {
            const doca_error_t status = allgather(send, receive, length, own, request);
            if (once) std::exchange(once, nullptr)();
            return status;
        };
        EXPECT_EQ(me.try_join(8), DOCA_ERROR_IO_FAILED);
    });
}

}  // namespace
}  // namespace softdpu::test
