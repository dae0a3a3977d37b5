// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_types.h>

#include <array>
#include <memory>

#include "runtime/core/memory/buf.hpp"
#include "runtime/netdev/nic.hpp"

namespace softdpu::eth {

/// What a task asks of the card for one packet.
struct SendOptions {
    uint32_t metadata = 0;
    uint16_t checksums = 0;  ///< A mask of doca_eth_txq_ol_flags.
    uint16_t mss = 0;
};

/// Turns valid tasks into frames, and gives those to a port in bursts. A frame that needs no work is not copied, so its
/// buffer must stay as it is until `flush`. No buffer is ever written.
class Transmitter {
public:
    /// `max_message` bounds an LSO task's headers and payload together.
    Transmitter(netdev::Nic& nic, size_t max_message);

    void send(const Buf& packet, const SendOptions& options) {
        if (seldom(options.checksums != 0) || !packet.is_last()) return send_copy(packet, options);
        add(packet.data(), packet.data_length(), options.metadata);
    }
    void send_segments(const doca_gather_list& headers, const Buf& payload, const SendOptions& options);
    void flush();

private:
    void add(const uint8_t* data, size_t length, uint32_t metadata) {
        burst_[count_] = {.data = data, .length = static_cast<uint32_t>(length), .meta = metadata};
        if (++count_ == burst_.size()) flush();
    }
    /// Where the next copied frame goes, with room for the longest.
    uint8_t* next_copy() { return &copies_[copied_]; }
    void add_copy(size_t length, uint32_t metadata);
    void send_copy(const Buf& packet, const SendOptions& options);

    netdev::Nic& nic_;
    std::array<netdev::Frame, netdev::kBurst> burst_;
    size_t count_ = 0;
    std::unique_ptr<uint8_t[]> copies_;
    size_t copied_ = 0;
    std::unique_ptr<uint8_t[]> message_;
};

}  // namespace softdpu::eth
