// SPDX-License-Identifier: Apache-2.0
// The attributes that a worker publishes through the domain, in front of its UCP address.
#pragma once

#include "services/urom/ops/shared_memory.hpp"

namespace softdpu::urom::ops {

struct WorkerAttrs {
    uint64_t version;
    uint64_t worker;   ///< A random id.
    uint64_t network;  ///< The same for workers that share a loopback interface.
    uint64_t node;     ///< The same for workers that may share memory; 0 if this one's transports rule that out.
    uint32_t exposed;  ///< The bit_of each operation that its daemon allows.
    uint32_t loopback_only;
    SharedMemory::Name arena{};
    uint64_t address_size = 0;
};

/// Reads this process's attributes from its environment. The caller sets the last two fields.
WorkerAttrs local_worker_attrs();

// What UCX_TLS allows.
bool transports_share_memory();
bool transports_include_tcp();

}  // namespace softdpu::urom::ops
