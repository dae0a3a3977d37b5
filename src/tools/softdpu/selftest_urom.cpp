// SPDX-License-Identifier: Apache-2.0
// A daemon, and two threads as ranks, each with a worker process.
#include <fcntl.h>
#include <poll.h>
#include <softdpu/urom_ops.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <barrier>
#include <csignal>
#include <future>

#include "base/file_descriptor.hpp"
#include "device/device.hpp"
#include "link/socket.hpp"
#include "tools/softdpu/environment.hpp"
#include "tools/softdpu/private_node.hpp"
#include "tools/softdpu/selftest.hpp"

namespace softdpu::tool {
namespace {

class UromDaemon {
public:
    UromDaemon() {
        const std::string program = installation_prefix() / "bin/doca_urom_daemon";
        std::vector<const char*> variables;
        for (char** entry = environ; *entry != nullptr; ++entry) {
            const std::string_view text = *entry;
            if (!text.starts_with("SERVICE_ARGS=") && !text.starts_with("UROM_PLUGIN_PATH="))
                variables.push_back(*entry);
        }
        variables.push_back(nullptr);
        int ends[2];
        expect(::pipe2(ends, O_CLOEXEC) == 0, "cannot make a pipe");
        output_.reset(ends[0]);
        const FileDescriptor input(ends[1]);
        pid_ = ::fork();
        expect(pid_ >= 0, "cannot start a second process");
        if (pid_ != 0) return;
        ::prctl(PR_SET_PDEATHSIG, SIGTERM);
        ::dup2(input.get(), STDOUT_FILENO);
        ::execle(program.c_str(), program.c_str(), "-l", "30", nullptr, variables.data());
        ::_exit(127);
    }
    UromDaemon(const UromDaemon&) = delete;
    UromDaemon& operator=(const UromDaemon&) = delete;
    ~UromDaemon() {
        ::kill(pid_, SIGTERM);
        ::waitpid(pid_, nullptr, 0);
    }

    bool becomes_ready() const {
        char first = 0;
        return link::await(output_.get(), POLLIN, link::in(std::chrono::seconds(20))) &&
               ::read(output_.get(), &first, 1) == 1;
    }

private:
    pid_t pid_ = 0;
    FileDescriptor output_;
};

/// An allgather between the two threads.
struct Seat {
    uint32_t rank;
    std::barrier<>& barrier;
    std::array<std::string, 2>& table;

    static doca_error_t allgather(void* send, void* receive, size_t size, void* own, void** request) {
        Seat& seat = *static_cast<Seat*>(*request = own);
        seat.table[seat.rank].assign(static_cast<char*>(send), size);
        seat.barrier.arrive_and_wait();
        (seat.table[0] + seat.table[1]).copy(static_cast<char*>(receive), 2 * size);
        seat.barrier.arrive_and_wait();
        return DOCA_SUCCESS;
    }
};

void play_rank(Seat seat) {
    constexpr auto kDone = [](void*) { return DOCA_SUCCESS; };
    std::array<uint64_t, 4> words{seat.rank + 20, 0, 0, 100};
    softdpu_urom_buffer buffer{
        words.data(), sizeof(words),
        DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC};
    softdpu_urom_config config{};
    config.oob = {Seat::allgather, kDone, kDone, &seat, 2, seat.rank};
    config.buffers = &buffer;
    config.buffer_count = 1;
    softdpu_urom_group* group = nullptr;
    check(softdpu_urom_group_create(&config, &group));
    const std::unique_ptr<softdpu_urom_group, doca_error_t (*)(softdpu_urom_group*)> owner(group,
                                                                                           softdpu_urom_group_destroy);
    const uint32_t other = 1 - seat.rank;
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
    const PrivateNode node("shm", "any");
    if (const Rig rig; !self(rig.device).has_representors() || self(rig.device)[Cap::kComchServer] == 0) {
        throw NotApplicable{"the profile has no DPU side with Comch"};
    }
    const UromDaemon daemon;
    expect(daemon.becomes_ready(), "doca_urom_daemon did not start");
    std::barrier barrier(2);
    std::array<std::string, 2> table;
    auto second = std::async(std::launch::async, play_rank, Seat{1, barrier, table});
    play_rank({0, barrier, table});
    second.get();
    return "a put, a fetch-add and an allreduce between two workers";
}

}  // namespace softdpu::tool
