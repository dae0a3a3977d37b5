// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/pending_offload.hpp"

#include <netinet/in.h>

#include <cstring>

#include "runtime/netdev/checksum.hpp"

namespace softdpu::netdev {
namespace {

bool can_be_cut(const Layers& layers) { return layers.has_transport() && layers.protocol != IPPROTO_SCTP; }

uint8_t* checksum_field(std::span<uint8_t> frame, const Layers& layers) {
    return &frame[layers.l4 + layers.checksum_offset()];
}

/// Linux marks an IPv6 packet of over 64 KiB (BIG TCP) with a jumbo payload option, which its segments must not have.
std::optional<Layers> find_layers_without_jumbo_option(std::span<uint8_t>& frame) {
    constexpr size_t kFixedHeader = 40;
    constexpr uint8_t kJumboPayload = 0xc2;
    const std::optional<Layers> layers = find_layers(frame);
    if (frame.size() <= UINT16_MAX || !layers || layers->is_ip4 || layers->l4 == layers->l3 + kFixedHeader)
        return layers;
    uint8_t* ip = &frame[layers->l3];
    const uint8_t* option = ip + kFixedHeader;
    if (ip[6] != IPPROTO_HOPOPTS || option[1] != 0 || option[2] != kJumboPayload) return layers;
    ip[6] = option[0];
    std::memmove(&frame[8], frame.data(), layers->l3 + kFixedHeader);
    frame = frame.subspan(8);
    return find_layers(frame);
}

/// A tunnel may use any port, so this looks for an IP header that leads to `l4` and ends with the frame.
std::optional<Layers> find_tunnelled_layers(std::span<const uint8_t> frame, const Layers& outer, size_t l4) {
    constexpr size_t kLongestHeaders = 512;
    for (size_t back = 20; back <= kLongestHeaders && outer.payload + back <= l4; back += 4) {
        const std::optional<Layers> inner = find_layers_at(frame, l4 - back);
        if (inner && inner->l4 == l4 && inner->has_transport() && inner->end == frame.size() &&
            !inner->has_bad_length && verify_ip_checksum(frame, *inner) != ChecksumState::kBad) {
            return inner;
        }
    }
    return std::nullopt;
}

/// What is left to the card holds the sum of the pseudo-header, or for SCTP 0.
bool has_unfinished_checksum(std::span<uint8_t> frame, const Layers& layers) {
    if (!layers.has_transport() || layers.has_bad_length) return false;
    const uint8_t* field = checksum_field(frame, layers);
    return layers.protocol == IPPROTO_SCTP ? load32(field) == 0 : load16(field) == pseudo_header_sum(frame, layers);
}

}  // namespace

PendingOffload examine_kernel_frame(std::span<uint8_t>& frame, VirtioHeader& header) {
    using enum PendingOffload::Kind;
    const bool is_partial = (header.flags & VirtioHeader::kNeedsChecksum) != 0;
    if (!is_partial && header.segmentation == 0) return {kNone};

    const size_t size = frame.size();
    const std::optional<Layers> outer = find_layers_without_jumbo_option(frame);
    header.checksum_start = static_cast<uint16_t>(header.checksum_start - (size - frame.size()));
    const bool is_tunnel = outer && is_partial && header.checksum_start != outer->l4;
    const std::optional<Layers> layers =
        is_tunnel ? find_tunnelled_layers(frame, *outer, header.checksum_start) : outer;
    const bool is_plain = layers && !is_tunnel && can_be_cut(*layers) && !layers->has_bad_length;

    if (header.segmentation == 0) {
        if (is_plain && header.checksum_offset == layers->checksum_offset() && frame.size() <= kMaxFrame) {
            header = {VirtioHeader::kNeedsChecksum, 0, 0, 0, header.checksum_start, header.checksum_offset};
            return {kDeferrable};
        }
        if (layers && layers->protocol == IPPROTO_SCTP) {
            set_l4_checksum(frame, *layers);
        } else {
            finish_checksum(frame, header);
        }
        return {kNone};
    }

    if (!layers || !can_be_cut(*layers) || header.segment_size == 0) return {kImpossible};
    if (layers->payload + header.segment_size > kMaxFrame) return {kImpossible};
    if (!is_plain || frame.size() > kMaxUnsegmented || layers->end != frame.size() ||
        frame.size() - layers->payload <= header.segment_size) {
        return {kCutNow, Segmenter(frame, *layers, header.segment_size, is_tunnel ? outer : std::nullopt)};
    }
    // What a card has coalesced arrives with its checksums verified, rather than pending.
    if (!is_partial) store16(checksum_field(frame, *layers), pseudo_header_sum(frame, *layers));
    header.flags = VirtioHeader::kNeedsChecksum;
    header.header_length = static_cast<uint16_t>(layers->payload);
    header.checksum_start = static_cast<uint16_t>(layers->l4);
    header.checksum_offset = layers->checksum_offset();
    return {kDeferrable};
}

// Segments that the kernel has coalesced, or has yet to cut, have an unfinished checksum, which tells them from a jumbo
// frame. Some senders leave the IP length 0 instead.
PendingOffload examine_captured_frame(std::span<uint8_t>& frame, uint32_t mtu) {
    using enum PendingOffload::Kind;
    const std::optional<Layers> outer = find_layers_without_jumbo_option(frame);
    if (!outer || outer->has_bad_length) return {kNone};
    const std::optional<Layers> inner = find_inner_layers(frame, *outer);
    const Layers& layers = inner ? *inner : *outer;
    const bool is_unfinished = has_unfinished_checksum(frame, layers);
    const bool has_no_length = load16(&frame[layers.l3 + (layers.is_ip4 ? 2 : 4)]) == 0;

    if (layers.protocol == IPPROTO_TCP && layers.has_transport() && !layers.has_bad_length &&
        layers.end - outer->l3 > mtu && layers.payload - outer->l3 < mtu && outer->l3 + mtu <= kMaxFrame &&
        (is_unfinished || has_no_length || layers.end > kMaxFrame)) {
        return {kCutNow, Segmenter(frame.first(layers.end), layers, mtu - (layers.payload - outer->l3),
                                   inner ? outer : std::nullopt)};
    }
    const auto finish = [&](const Layers& each) {
        set_l4_checksum(frame, each);
        // Windows leaves the IP checksum to the card as well.
        if (each.is_ip4 && load16(&frame[each.l3 + 10]) == 0) set_ip_checksum(frame, each);
    };
    if (is_unfinished) finish(layers);
    if (inner && has_unfinished_checksum(frame, *outer)) finish(*outer);
    return {is_unfinished && layers.protocol == IPPROTO_UDP && layers.end - outer->l3 > mtu ? kImpossible : kNone};
}

std::optional<Segmenter> segmenter_for(const Frame& frame) {
    const std::span bytes(frame.data, frame.length);
    const uint32_t size = frame.offload->segment_size;
    const std::optional<Layers> outer = find_layers(bytes);
    if (!outer || size == 0) return std::nullopt;
    // The steering may have put the frame into a tunnel, and moved the offsets accordingly.
    const bool is_tunnel = outer->payload != frame.offload->header_length;
    const std::optional<Layers> layers =
        is_tunnel ? find_tunnelled_layers(bytes, *outer, frame.offload->checksum_start) : outer;
    if (!layers || !can_be_cut(*layers) || layers->payload + size > kMaxFrame) return std::nullopt;
    return Segmenter(bytes, *layers, size, is_tunnel ? outer : std::nullopt);
}

void finish_checksum(std::span<uint8_t> frame, const VirtioHeader& header) {
    constexpr uint16_t kOffsetInTcp = 16;
    const size_t field = size_t{header.checksum_start} + header.checksum_offset;
    if ((header.flags & VirtioHeader::kNeedsChecksum) == 0 || field + 2 > frame.size()) return;
    const auto checksum =
        static_cast<uint16_t>(~internet_sum(&frame[header.checksum_start], frame.size() - header.checksum_start));
    store16(&frame[field], checksum != 0 || header.checksum_offset == kOffsetInTcp ? checksum : 0xffff);
}

}  // namespace softdpu::netdev
