// SPDX-License-Identifier: Apache-2.0
// The work that a sender leaves to a network card: checksums and segmentation. Nothing here allocates, or reaches
// outside the frame, whatever the frame holds.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace softdpu::netdev {

/// Where the parts of an IP packet lie, in bytes from the start of its frame.
struct Layers {
    /// Whether a whole TCP, UDP or SCTP header is at `l4`. False for a fragment.
    bool has_transport() const { return payload != l4; }
    /// Where that header's checksum lies in it.
    uint16_t checksum_offset() const;

    uint32_t l3 = 0;
    uint32_t l4 = 0;           ///< Behind IPv4's options or IPv6's extension headers.
    uint32_t payload = 0;      ///< Behind the transport header.
    uint32_t end = 0;          ///< By the IP length. The frame's end if that is 0 or impossible.
    uint32_t destination = 0;  ///< The address for the pseudo-header, which a routing header may hold.
    uint8_t protocol = 0;      ///< Of what is at `l4`.
    bool is_ip4 = false;
    bool is_fragment = false;
    bool has_bad_length = false;  ///< The IP length is not 0, and ends within the headers or beyond the frame.
};

/// Finds the IP packet behind the Ethernet header and any VLAN tags.
std::optional<Layers> find_layers(std::span<const uint8_t> frame);
/// For an IP header that is known to be at `l3`, such as one in a tunnel.
std::optional<Layers> find_layers_at(std::span<const uint8_t> frame, size_t l3);
/// Finds the packet in VXLAN, VXLAN-GPE or Geneve on their usual ports, in GRE, or in IP in IP.
std::optional<Layers> find_inner_layers(std::span<const uint8_t> frame, const Layers& outer);

/// Does nothing for IPv6.
void set_ip_checksum(std::span<uint8_t> frame, const Layers& layers);
/// Sets the checksum of TCP, UDP or SCTP, whatever its field held. Does nothing without `has_transport`.
void set_l4_checksum(std::span<uint8_t> frame, const Layers& layers);
/// The sum of the pseudo-header, which is what a checksum holds that is left to the card.
uint16_t pseudo_header_sum(std::span<const uint8_t> frame, const Layers& layers);

/// kNone is for a packet without that checksum: IPv6, a fragment, another protocol, or UDP over IPv4 with 0.
enum class ChecksumState : uint8_t { kNone, kGood, kBad };

ChecksumState verify_ip_checksum(std::span<const uint8_t> frame, const Layers& layers);
/// For TCP and UDP.
ChecksumState verify_l4_checksum(std::span<const uint8_t> frame, const Layers& layers);

/// Cuts a TCP or UDP frame into segments (TSO, LSO, USO). The payload runs to the frame's end: the lengths and
/// checksums in the headers are ignored, and each segment gets its own.
class Segmenter {
public:
    /// `layers` has a TCP or UDP header, and `segment_size`, the payload of each segment, is not 0. `outer` is the
    /// tunnel that `layers` is in, if any. The frame must outlive this.
    Segmenter(std::span<const uint8_t> frame, const Layers& layers, uint32_t segment_size,
              const std::optional<Layers>& outer = std::nullopt)
        : frame_(frame), layers_(layers), outer_(outer), segment_size_(segment_size) {}

    /// At least 1.
    uint32_t count() const;
    uint32_t length(uint32_t index) const;
    /// Writes a segment, ready for a wire, and returns its `length`.
    uint32_t write(uint32_t index, uint8_t* to) const;

private:
    std::span<const uint8_t> frame_;
    Layers layers_;
    std::optional<Layers> outer_;
    uint32_t segment_size_;
};

}  // namespace softdpu::netdev
