// SPDX-License-Identifier: Apache-2.0
// What a worker tells the others through the domain. Its UCP address follows the card.
#pragma once

#include <cstdint>

namespace softdpu::urom::ops {

struct Card {
    uint64_t version;
    uint64_t worker;   ///< Random.
    uint64_t network;  ///< The same for workers that share a loopback interface.
    uint64_t node;     ///< The same for workers that may share memory; 0 if this one's transports rule that out.
    uint32_t exposed;  ///< The bit_of each operation that its daemon allows.
    uint32_t loopback_only;
    uint64_t address_size;
};

/// This process's card, from its environment, without the size of the address.
Card make_card();

}  // namespace softdpu::urom::ops
