// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/ranks.hpp"

#include <sys/mman.h>

#include <atomic>
#include <fstream>

namespace softdpu::test {

struct SharedRankState {
    std::atomic<uint32_t> arrivals;
    uint8_t bytes[1 << 20];
};

Rank::Rank(uint32_t own, uint32_t count, SharedRankState& board, bool allocated)
    : rank(own), size(count), board_(board), allocated_(allocated) {
    constexpr auto kDone = [](void*) { return DOCA_SUCCESS; };
    config.oob = {allgather, kDone, kDone, this, size, rank};
    take_log();
}

doca_error_t Rank::allgather(void* send, void* receive, size_t length, void* own, void** request) {
    Rank& self = *static_cast<Rank*>(*request = own);
    std::memcpy(self.board_.bytes + self.rank * length, send, length);
    self.meet();
    std::memcpy(receive, self.board_.bytes, self.size * length);
    self.meet();
    return DOCA_SUCCESS;
}

void Rank::meet() {
    ++board_.arrivals;
    ++meetings_;
    eventually([this] { return board_.arrivals >= meetings_ * size; });
}

doca_error_t Rank::try_join(size_t length, const std::vector<uint32_t>& rights) {
    buffers_.clear();
    for (const uint32_t access : rights) {
        buffers_.push_back({allocated_ ? nullptr : memory_.emplace_back(length).data(), length, access});
    }
    config.buffers = buffers_.data();
    config.buffer_count = buffers_.size();
    return softdpu_urom_group_create(&config, &group);
}

void Rank::leave() {
    if (group == nullptr) return;
    EXPECT_EQ(softdpu_urom_group_destroy(std::exchange(group, nullptr)), DOCA_SUCCESS);
}

std::span<uint8_t> Rank::bytes(size_t buffer) const {
    return {static_cast<uint8_t*>(buffers_[buffer].address), buffers_[buffer].length};
}

std::vector<SetUpKind> grounds() {
    std::vector<SetUpKind> all{{"own_memory", false, "sm"}, {"allocated", true, "sm"}, {"tcp", true, "tcp", "tcp"}};
    if (!std::string_view(SOFTDPU_NEW_UCX).empty()) all.push_back({"new_ucx", false, "sm,tcp", "shm", true});
    return all;
}

Ranks::Ranks(const SetUpKind& chosen) : ground(chosen) {
    variables.emplace_back("SOFTDPU_DIR", folder.path() / "node");
    variables.emplace_back("SOFTDPU_TRANSPORT", ground.link);
    variables.emplace_back("UCX_MEM_EVENTS", "n");  // UCX 1.22 takes 0.4 s to hook a process's memory calls.
    // UCX leaks when it fails to attach the memory of a worker that has ended.
    variables.emplace_back("LSAN_OPTIONS", "suppressions=" + folder.write("leaks", "leak:libuct.so\n"));
    if (ground.new_ucx) variables.emplace_back("LD_LIBRARY_PATH", SOFTDPU_NEW_UCX);
}

void Ranks::start_daemon(std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--ucx-transports", ground.ucx_transports});
    daemon.emplace(flags);
}

void Ranks::on_ranks(uint32_t size, const std::function<void(Rank&)>& body) {
    if (needs_daemon && !daemon) start_daemon();
    void* board = ::mmap(nullptr, sizeof(SharedRankState), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    std::list<Peer> peers;
    for (uint32_t index = 0; index < size; ++index) {
        peers.emplace_back([&](Peer&) {
            SCOPED_TRACE("rank " + std::to_string(index));
            Rank rank(index, size, *static_cast<SharedRankState*>(board), ground.allocated);
            body(rank);
        });
    }
    ::munmap(board, sizeof(SharedRankState));
    for (Peer& peer : peers) peer.join();
}

std::vector<pid_t> Ranks::workers() const {
    std::vector<pid_t> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
        std::string stat;
        std::getline(std::ifstream(entry.path() / "stat"), stat);
        std::istringstream fields(stat.substr(stat.rfind(')') + 1));
        char state = 0;
        pid_t parent = 0;
        if (fields >> state >> parent && parent == daemon->pid() && state != 'Z') found.push_back(std::stoi(stat));
    }
    return found;
}

}  // namespace softdpu::test
