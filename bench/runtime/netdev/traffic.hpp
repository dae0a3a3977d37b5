// SPDX-License-Identifier: Apache-2.0
// Traffic from one end of a network to the other.
#pragma once

#include "runtime/netdev/network.hpp"

namespace softdpu::bench {

/// What has arrived.
struct Transfer {
    double amount = 0;
    double seconds = 0;
};

/// One iperf3 stream, in bits. An empty `congestion_control` is the system's.
Transfer stream_tcp(const Network& network, int seconds, const std::string& congestion_control);
/// Frames of 64 bytes, as many as the network carries without a loss.
Transfer send_short_frames(const Network& network, int seconds);

}  // namespace softdpu::bench
