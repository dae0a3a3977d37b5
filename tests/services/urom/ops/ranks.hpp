// SPDX-License-Identifier: Apache-2.0
// A group's ranks, as processes.
#pragma once

#include <softdpu/urom_ops.h>

#include <cstring>
#include <list>

#include "libs/urom/daemon.hpp"
#include "support/peer.hpp"

namespace softdpu::test {

inline constexpr uint32_t kAllRights = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ |
                                       DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC;

struct SharedRankState;

class Rank {
public:
    Rank(uint32_t own, uint32_t count, SharedRankState& board, bool allocated);
    Rank(const Rank&) = delete;
    Rank& operator=(const Rank&) = delete;
    ~Rank() { leave(); }

    /// Makes the group, with a zeroed buffer of `length` bytes for each of `rights`.
    doca_error_t try_join(size_t length, const std::vector<uint32_t>& rights = {kAllRights});
    void join(size_t length, const std::vector<uint32_t>& rights = {kAllRights}) { ok(try_join(length, rights)); }
    void leave();
    /// Waits for all ranks, without the workers.
    void meet();

    std::span<uint8_t> bytes(size_t buffer = 0) const;
    template <class T>
    T* as(size_t buffer = 0) const {
        return reinterpret_cast<T*>(bytes(buffer).data());
    }

    /// Calls a function of the API with the group in front and a request behind.
    template <class... Parameters, class... Arguments>
    softdpu_urom_request start(doca_error_t (*call)(softdpu_urom_group*, Parameters...), Arguments... arguments) {
        softdpu_urom_request request = 0;
        ok(call(group, arguments..., &request));
        return request;
    }
    doca_error_t wait(softdpu_urom_request request) const { return softdpu_urom_wait(group, request); }
    /// Gives the error of either half.
    template <class... Parameters, class... Arguments>
    doca_error_t run(doca_error_t (*call)(softdpu_urom_group*, Parameters...), Arguments... arguments) {
        softdpu_urom_request request = 0;
        const doca_error_t status = call(group, arguments..., &request);
        return status != DOCA_SUCCESS ? status : wait(request);
    }
    softdpu_urom_counters counters() const { return get(softdpu_urom_get_counters, group); }

    const uint32_t rank;
    const uint32_t size;
    const uint32_t next = (rank + 1) % size;
    softdpu_urom_config config{};
    softdpu_urom_group* group = nullptr;

private:
    static doca_error_t allgather(void* send, void* receive, size_t length, void* own, void** request);

    SharedRankState& board_;
    bool allocated_;
    uint32_t meetings_ = 0;
    std::list<Bytes> memory_;
    std::vector<softdpu_urom_buffer> buffers_;
};

/// What a suite varies.
struct SetUpKind {
    const char* name;
    bool allocated;  ///< By the group.
    const char* ucx_transports;
    const char* link = "shm";
    bool new_ucx = false;
};
inline void PrintTo(const SetUpKind& ground, std::ostream* out) { *out << ground.name; }
std::vector<SetUpKind> grounds();

/// A node and its daemon.
class Ranks : public testing::Test {
protected:
    explicit Ranks(const SetUpKind& chosen = grounds()[0]);

    void start_daemon(std::vector<std::string> flags = {});
    /// Runs `body` in each of `size` processes, and waits for them. One that takes over 20 seconds fails.
    void on_ranks(uint32_t size, const std::function<void(Rank&)>& body);
    std::vector<pid_t> workers() const;

    const SetUpKind ground;
    ScratchFolder folder;
    std::list<ScopedVariable> variables;
    std::optional<Daemon> daemon;
    bool needs_daemon = true;
};

class RanksInEachSetUp : public Ranks, public testing::WithParamInterface<SetUpKind> {
protected:
    RanksInEachSetUp() : Ranks(GetParam()) {}
};

#define SOFTDPU_ON_EACH_GROUND(suite)                                         \
    INSTANTIATE_TEST_SUITE_P(SetUpKinds, suite, testing::ValuesIn(grounds()), \
                             [](const auto& about) { return std::string(about.param.name); })

}  // namespace softdpu::test
