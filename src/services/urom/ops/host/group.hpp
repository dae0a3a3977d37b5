// SPDX-License-Identifier: Apache-2.0
// A rank of a group or a subgroup, on the host: how it joins and leaves, and adds and removes buffers.
#pragma once

#include "runtime/base/api.hpp"
#include "runtime/base/life_cycle.hpp"
#include "services/urom/ops/host/rank_memory.hpp"

namespace softdpu::urom::ops {
class OpsGroup;
}

struct softdpu_urom_group : softdpu::Handle<softdpu_urom_group, softdpu::urom::ops::OpsGroup> {};

namespace softdpu::urom::ops {

class OpsGroup : public softdpu_urom_group {
public:
    Status join(softdpu_urom_config config);
    Status join_subgroup(const OpsGroup& parent, std::span<const uint32_t> ranks, uint64_t id);
    /// The group may be deleted if this succeeds.
    Status leave();

    uint32_t rank() const { return rank_; }
    uint32_t size() const { return size_; }
    Status check_exposed(std::string_view name) const;
    Status allow_any_memory();
    Status add_buffer(softdpu_urom_buffer& buffer, uint32_t& index, softdpu_urom_request& request);
    Status remove_buffer(uint32_t index, softdpu_urom_request& request);

    /// Announces local memory that the next operation reads or writes.
    Status reads(const void* address, uint64_t length) { return use(address, length, false); }
    Status writes(const void* address, uint64_t length) { return use(address, length, true); }
    Status submit(OpCommand operation, softdpu_urom_request& request, link::Bytes arguments = {},
                  WorkerSession::Outcome outcome = {});
    Status read_counters(softdpu_urom_counters& counters);
    Status test(softdpu_urom_request request);
    Status test_any(softdpu_urom_request& request);
    Status wait(softdpu_urom_request request);
    Status arm(int& descriptor);

private:
    /// What a group shares with its subgroups.
    struct Family {
        OwnerProcess origin;
        WorkerSession session{[this] { memory.revoke(); }};
        RankMemory memory{session};
        uint32_t exposed = 0;
        uint32_t last_number = 0;
        uint32_t subgroups = 0;
    };

    Status check_own() const;
    Status use(const void* address, uint64_t length, bool is_written);
    /// The result of a request, unless its data went to memory that the process no longer sees.
    Status confirm(Status result);
    Status prepare(const softdpu_urom_config& config, std::vector<BufferKey>& keys);

    std::shared_ptr<Family> family_;
    uint32_t number_ = 0;
    uint32_t rank_ = 0;
    uint32_t size_ = 0;
    uint32_t next_buffer_ = kFirstAddedBuffer;
};

}  // namespace softdpu::urom::ops
