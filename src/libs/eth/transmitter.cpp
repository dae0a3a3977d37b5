// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/transmitter.hpp"

#include <doca_eth_txq_cpu_data_path.h>
#include <netinet/in.h>

#include <algorithm>

#include "runtime/base/mpmc_ring.hpp"
#include "runtime/netdev/offload.hpp"

namespace softdpu::eth {
namespace {

static_assert(netdev::kMaxFrame % kCacheLine == 0, "a copy is rounded up to a cache line");

/// Returns the end of the copy.
uint8_t* gather(const Buf& list, uint8_t* to) {
    for (const Buf* buf = &list; buf != nullptr; buf = buf->next())
        to = std::copy_n(buf->data(), buf->data_length(), to);
    return to;
}

uint8_t* gather(const doca_gather_list& list, uint8_t* to) {
    for (const doca_gather_list* piece = &list; piece != nullptr; piece = piece->next)
        to = std::copy_n(static_cast<const uint8_t*>(piece->addr), piece->len, to);
    return to;
}

bool is_tcp_or_udp(const netdev::Layers& layers) { return layers.has_transport() && layers.protocol != IPPROTO_SCTP; }

/// Nothing unless the headers end with those of TCP or UDP.
std::optional<netdev::Segmenter> segmenter_for(std::span<const uint8_t> message, size_t header_length, uint16_t mss) {
    const std::optional<netdev::Layers> outer = netdev::find_layers(message);
    if (!outer) return {};
    if (is_tcp_or_udp(*outer) && outer->payload == header_length) return netdev::Segmenter(message, *outer, mss);
    const std::optional<netdev::Layers> inner = netdev::find_inner_layers(message, *outer);
    if (inner && is_tcp_or_udp(*inner) && inner->payload == header_length)
        return netdev::Segmenter(message, *inner, mss, outer);
    return {};
}

}  // namespace

Transmitter::Transmitter(netdev::Nic& nic, size_t max_message)
    : nic_(nic),
      copies_(std::make_unique_for_overwrite<uint8_t[]>(netdev::kBurst * netdev::kMaxFrame)),
      message_(std::make_unique_for_overwrite<uint8_t[]>(max_message)) {}

void Transmitter::flush() {
    copied_ = 0;
    if (count_ > 0) nic_.transmit({burst_.data(), std::exchange(count_, 0)});
}

void Transmitter::add_copy(size_t length, uint32_t metadata) {
    const uint8_t* copy = next_copy();
    copied_ += length + -length % kCacheLine;
    add(copy, length, metadata);
}

void Transmitter::send_copy(const Buf& packet, const SendOptions& options) {
    const std::span frame(next_copy(), gather(packet, next_copy()));
    if (const auto layers = options.checksums != 0 ? netdev::find_layers(frame) : std::nullopt) {
        if ((options.checksums & DOCA_ETH_TXQ_OL_FLAGS_L3_CSUM) != 0) netdev::set_ip_checksum(frame, *layers);
        if ((options.checksums & DOCA_ETH_TXQ_OL_FLAGS_L4_CSUM) != 0 && is_tcp_or_udp(*layers))
            netdev::set_l4_checksum(frame, *layers);
    }
    add_copy(frame.size(), options.metadata);
}

void Transmitter::send_segments(const doca_gather_list& headers, const Buf& payload, const SendOptions& options) {
    const std::span<uint8_t> header(message_.get(), gather(headers, message_.get()));
    const std::span<const uint8_t> message(header.data(), gather(payload, header.data() + header.size()));
    if (const auto segmenter = segmenter_for(message, header.size(), options.mss)) {
        for (uint32_t index = 0, count = segmenter->count(); index < count; ++index)
            add_copy(segmenter->write(index, next_copy()), options.metadata);
        return;
    }
    // A card cuts whatever it is given. NVIDIA's samples give it a bare Ethernet header.
    std::span rest = message.subspan(header.size());
    do {
        const std::span piece = rest.first(std::min<size_t>(rest.size(), options.mss));
        std::ranges::copy(piece, std::ranges::copy(header, next_copy()).out);
        add_copy(header.size() + piece.size(), options.metadata);
        rest = rest.subspan(piece.size());
    } while (!rest.empty());
}

}  // namespace softdpu::eth
