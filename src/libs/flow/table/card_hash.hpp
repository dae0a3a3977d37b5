// SPDX-License-Identifier: Apache-2.0
// The hashes of a card that programs can see.
#pragma once

#include <cstdint>
#include <span>

namespace softdpu::flow {

/// Picks the entry of a hash pipe. The key is in the wire's byte order.
uint32_t pipe_hash(std::span<const uint32_t> key);

/// A flow's addresses and ports, all in the wire's byte order. An IPv4 address fills the last four bytes.
struct EntropyInput {
    uint8_t destination[16];
    uint8_t source[16];
    uint8_t protocol;
    uint8_t destination_port[2];
    uint8_t source_port[2];
};

/// What a card puts into the source port of a UDP tunnel around the flow.
uint16_t entropy_of(const EntropyInput& flow);

}  // namespace softdpu::flow
