// SPDX-License-Identifier: Apache-2.0
// What a worker tells the others through the domain. Its UCP address follows the card.
#pragma once

#include "services/urom/ops/shared_memory.hpp"

namespace softdpu::urom::ops {

struct Card {
    uint64_t version;
    uint64_t worker;   ///< Random.
    uint64_t network;  ///< The same for workers that share a loopback interface.
    uint64_t node;     ///< The same for workers that may share memory; 0 if this one's transports rule that out.
    uint32_t exposed;  ///< The bit_of each operation that its daemon allows.
    uint32_t loopback_only;
    SharedMemory::Name arena{};
    uint64_t address_size = 0;
};

/// This process's card, from its environment, without the last two fields.
Card make_card();

// What UCX_TLS allows.
bool transports_share_memory();
bool transports_include_tcp();

}  // namespace softdpu::urom::ops
