// SPDX-License-Identifier: Apache-2.0
// A rank of a group, on the host: its buffers, and how it joins and leaves.
#pragma once

#include "runtime/base/api.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/link/memory/memory.hpp"
#include "services/urom/ops/host/session.hpp"

namespace softdpu::urom::ops {
class OpsGroup;
}

struct softdpu_urom_group : softdpu::Handle<softdpu_urom_group, softdpu::urom::ops::OpsGroup> {};

namespace softdpu::urom::ops {

class OpsGroup : public softdpu_urom_group {
public:
    Status join(softdpu_urom_config config);
    void leave();

    /// The buffer is kNowhere unless the address lies in one of this rank's buffers.
    BufferLocation locate(const void* address) const;
    Status submit(const OpCommand& operation, softdpu_urom_request& request, uint64_t* old = nullptr);
    Status read_counters(softdpu_urom_counters& counters);
    Status test(softdpu_urom_request request);
    Status wait(softdpu_urom_request request);

private:
    Status check_own() const;
    Status prepare(const softdpu_urom_config& config);
    Status add_buffer(const softdpu_urom_buffer& buffer);

    OwnerProcess origin_;
    std::vector<BufferKey> keys_;
    std::vector<std::unique_ptr<SharedMemory>> allocated_;
    std::vector<std::unique_ptr<link::Export>> exports_;
    WorkerSession session_;
};

}  // namespace softdpu::urom::ops
