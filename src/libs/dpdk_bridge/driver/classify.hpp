// SPDX-License-Identifier: Apache-2.0
// What a card tells about a frame that it has received.
#pragma once

#include <cstdint>
#include <span>

namespace softdpu::dpdk {

struct Classification {
    uint32_t packet_type = 0;
    uint16_t flags = 0;  ///< Those of an mbuf's `ol_flags` that say whether checksums are good.
};

Classification classify(std::span<const uint8_t> frame, bool verifies_checksums);

/// All that `classify` gives, then RTE_PTYPE_UNKNOWN.
std::span<const uint32_t> packet_types();

}  // namespace softdpu::dpdk
