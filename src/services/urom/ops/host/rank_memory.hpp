// SPDX-License-Identifier: Apache-2.0
// The memory that a rank has opened to workers: its buffers, its shared allocations, and perhaps everything.
#pragma once

#include <map>

#include "runtime/link/memory/memory.hpp"
#include "services/urom/ops/host/session.hpp"

namespace softdpu::urom::ops {

class RankMemory {
public:
    /// A group's number, and an index in it.
    using BufferName = std::pair<uint32_t, uint32_t>;

    explicit RankMemory(WorkerSession& session);
    RankMemory(const RankMemory&) = delete;
    RankMemory& operator=(const RankMemory&) = delete;
    ~RankMemory();

    /// Checks the buffer, allocates it if it has no address, and exports it.
    Status add(BufferName name, const softdpu_urom_buffer& buffer);
    const BufferKey& key_of(BufferName name) const { return buffers_.at(name).key; }
    bool has(BufferName name) const { return buffers_.contains(name); }
    /// Gives the arguments of the buffer's kAttach or kAddBuffer.
    Status prepare_to_attach(BufferName name, std::vector<uint8_t>& arguments);
    /// For a buffer that no worker uses any more.
    void remove(BufferName name);
    /// For a group that has been left, whose other ranks may not know that yet.
    void remove_all_of(uint32_t group);

    Status allow_everything();
    /// Call this for each range of local memory, before the operation is submitted.
    Status use(const void* address, uint64_t length, bool is_written);
    /// Tells the worker of allocations that have gone. Fails if another group's failure has taken one of ours away.
    Status follow_allocations();
    /// After this, no worker writes to any of the memory, whatever it still has to do.
    void revoke();

private:
    struct OwnBuffer {
        BufferKey key;
        bool is_allocated = false;
        std::unique_ptr<link::Export> exported{};
    };
    struct RecentRange {
        uint64_t address = 0;
        uint64_t length = 0;
        uint32_t uses = 0;
    };

    Status map_in_worker(const BufferKey& allocation);
    Status unmap_in_worker(uint64_t address);
    void count_use(uint64_t address, uint64_t length);

    WorkerSession& session_;
    bool shares_memory_;  ///< Whether the settings let the host and the DPU side share memory.
    std::map<BufferName, OwnBuffer> buffers_;
    std::unique_ptr<link::Export> everything_;
    std::map<uint64_t, link::Token> mapped_;  ///< The allocations that the worker has mapped, by address.
    uint64_t changes_seen_ = 0;
    std::array<RecentRange, 64> recent_{};
    size_t next_recent_ = 0;
};

}  // namespace softdpu::urom::ops
