// SPDX-License-Identifier: Apache-2.0
// Adds and removes the headers and trailers of ESP and PSP. `Packet::refresh` must follow.
#pragma once

#include "libs/flow/packet/edit.hpp"

namespace softdpu::flow {

/// With the IV.
inline constexpr uint32_t kEspLength = 16;
inline constexpr uint32_t kPspIcvSize = 16;

inline uint32_t psp_length(const uint8_t* header) { return std::max(size_of(kPsp), (header[1] + 1U) * 8); }

struct Envelope {
    /// kMarker is the bytes between UDP and ESP that some networks want.
    enum class Kind : uint8_t { kEsp, kPsp, kMarker };

    Kind kind = Kind::kEsp;
    /// A tunnel's header replaces the Ethernet header. Otherwise it goes behind the IP header.
    bool is_tunnel = false;
    /// Whether the header of a transport mode begins with UDP.
    bool has_udp = false;
    uint8_t icv_size = 0;
};

/// For a tunnel, `header` gives the offsets of its IP and UDP headers.
EditResult wrap(Packet& packet, const Envelope& envelope, const EncapHeader& header);
/// For a tunnel, `header` is the new Ethernet header, whose type is filled in if it gives that offset.
EditResult unwrap(Packet& packet, const Envelope& envelope, const EncapHeader& header);

}  // namespace softdpu::flow
