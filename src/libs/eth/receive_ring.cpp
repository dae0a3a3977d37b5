// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/receive_ring.hpp"

#include <netinet/in.h>

#include <bit>
#include <chrono>
#include <cstring>

#include "runtime/netdev/offload.hpp"

namespace softdpu::eth {
namespace {

/// Verifies now, as a card does, since the program may change the packet before it asks.
void verify_checksums(std::span<const uint8_t> frame, PacketInfo& info) {
    using netdev::ChecksumState;
    const std::optional<netdev::Layers> layers = netdev::find_layers(frame);
    if (!layers) return;
    info.l3_ok = netdev::verify_ip_checksum(frame, *layers) != ChecksumState::kBad;
    info.l4_ok = layers->has_transport() && layers->protocol != IPPROTO_SCTP &&
                 netdev::verify_l4_checksum(frame, *layers) != ChecksumState::kBad;
}

uint64_t real_time() {
    return static_cast<uint64_t>(std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
}

}  // namespace

ReceiveRing::ReceiveRing(uint32_t capacity, uint32_t max_pieces, bool has_timestamps, netdev::DropCounters& drops,
                         Notifier& notifier)
    : mask_(std::bit_ceil(capacity) - 1),
      max_pieces_(max_pieces),
      has_timestamps_(has_timestamps),
      drops_(drops),
      notifier_(notifier),
      descriptors_(size_t{mask_} + 1),
      pieces_(descriptors_.size() * max_pieces) {}

void ReceiveRing::fill(uint64_t index, const netdev::Frame& frame, uint64_t timestamp) {
    std::span rest(frame.data, frame.length);
    for (const Piece* piece = pieces_at(index); !rest.empty(); ++piece) {
        const size_t size = std::min(rest.size(), piece->size());
        std::memcpy(piece->data(), rest.data(), size);
        rest = rest.subspan(size);
    }
    PacketInfo& info = at(index).info;
    info = {
        .timestamp = timestamp, .length = frame.length, .metadata = frame.meta, .hash = frame.hash, .tag = frame.tag};
    verify_checksums({frame.data, frame.length}, info);
}

size_t ReceiveRing::deliver(std::span<const netdev::Frame> frames) {
    const netdev::Frame* fitting[netdev::kBurst];
    size_t taken = 0;
    uint32_t count = 0;
    uint64_t first = claimed_;
    do {
        const uint64_t posted = posted_;
        for (taken = count = 0; taken < frames.size() && first + count < posted; ++taken) {
            if (frames[taken].length <= at(first + count).room.load(std::memory_order_relaxed))
                fitting[count++] = &frames[taken];
        }
    } while (!claimed_.compare_exchange_weak(first, first + count));
    drops_.count(netdev::Drop::kTooLongForQueue, taken - count);
    if (count == 0) return taken;

    const uint64_t timestamp = has_timestamps_ ? real_time() : 0;
    {
        // If the program has unmapped its buffers, the fault is handled, and the queue fails as it takes them back.
        const SubjectScope subject("eth.recv");
        for (uint32_t i = 0; i < count; ++i) fill(first + i, *fitting[i], timestamp);
    }
    at(first).run = count;
    notifier_.notify(count);
    return taken;
}

}  // namespace softdpu::eth
