// SPDX-License-Identifier: Apache-2.0
// A daemon, and two threads as ranks, each with a worker process.
#include <softdpu/urom_ops.h>

#include <barrier>
#include <future>

#include "runtime/base/owned.hpp"
#include "runtime/device/device.hpp"
#include "tools/selftest/selftest.hpp"
#include "tools/selftest/temporary_node.hpp"

namespace softdpu::tool {
namespace {

/// One rank's end of the out-of-band allgather between the two threads.
struct ThreadRank {
    uint32_t rank;
    std::barrier<>& barrier;
    std::array<std::string, 2>& table;

    static doca_error_t allgather(void* send, void* receive, size_t size, void* own, void** request) {
        ThreadRank& thread = *static_cast<ThreadRank*>(*request = own);
        thread.table[thread.rank].assign(static_cast<char*>(send), size);
        thread.barrier.arrive_and_wait();
        (thread.table[0] + thread.table[1]).copy(static_cast<char*>(receive), 2 * size);
        thread.barrier.arrive_and_wait();
        return DOCA_SUCCESS;
    }
};

void run_rank(ThreadRank thread) {
    constexpr auto kDone = [](void*) { return DOCA_SUCCESS; };
    std::array<uint64_t, 4> words{thread.rank + 20, 0, 0, 100};
    softdpu_urom_buffer buffer{
        words.data(), sizeof(words),
        DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC};
    softdpu_urom_config config{};
    config.oob = {ThreadRank::allgather, kDone, kDone, &thread, 2, thread.rank};
    config.buffers = &buffer;
    config.buffer_count = 1;
    softdpu_urom_group* group = nullptr;
    check(softdpu_urom_group_create(&config, &group));
    const Owned<softdpu_urom_group, softdpu_urom_group_destroy> owner(group);
    const uint32_t other = 1 - thread.rank;
    uint64_t old = 0;
    softdpu_urom_request request = 0;
    check(softdpu_urom_put(group, &words[0], {other, 0, 8}, 8, &request));
    check(softdpu_urom_wait(group, request));
    check(softdpu_urom_fetch_add(group, {other, 0, 24}, 8, 5, &old, &request));
    check(softdpu_urom_wait(group, request));
    check(softdpu_urom_allreduce(group, &words[0], &words[2], 1, SOFTDPU_UROM_UINT64, SOFTDPU_UROM_SUM, &request));
    check(softdpu_urom_wait(group, request));
    expect(words[1] == other + 20, "the put wrote the wrong bytes");
    expect(old == 100 && words[3] == 105, "the fetch-add gave the wrong value");
    expect(words[2] == 41, "the allreduce gave the wrong sum");
}

}  // namespace

std::string selftest_urom() {
    const std::filesystem::path program = require_installed("bin/doca_urom_daemon", "UROM service (softdpu-ucx)");
    const TemporaryNode node("shm", "any");
    if (const Fixture fixture;
        !self(fixture.device).has_representors() || self(fixture.device)[Cap::kComchServer] == 0) {
        skip("the profile has no DPU side with Comch");
    }
    SpawnOptions options{.command = {program, "-l", "30"}};
    for (const char* name : {"SERVICE_ARGS", "UROM_PLUGIN_PATH"}) options.environment.erase(name);
    const TestDaemon daemon(options);
    expect(!daemon.first_line().empty(), "doca_urom_daemon did not start");
    std::barrier barrier(2);
    std::array<std::string, 2> table;
    auto second = std::async(std::launch::async, run_rank, ThreadRank{1, barrier, table});
    run_rank({0, barrier, table});
    second.get();
    return "a put, a fetch-add and an allreduce between two workers";
}

}  // namespace softdpu::tool
