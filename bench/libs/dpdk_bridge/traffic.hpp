// SPDX-License-Identifier: Apache-2.0
// The flows and their frames, the same for both contenders. Frames are computed, so that they take no room in a cache.
#pragma once

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include <atomic>
#include <cstring>

namespace softdpu::bench {

constexpr uint16_t kBurst = 32;
constexpr uint16_t kFrameSize = 64;

/// A UDP flow, in the CPU's byte order. Each number gives another.
struct UdpFlow {
    explicit UdpFlow(uint32_t number)
        : source(number * 0x9E3779B1U),
          destination(source * 0x85EBCA6BU),
          source_port(static_cast<uint16_t>(source >> 16 | 0x8000)),
          destination_port(static_cast<uint16_t>(destination >> 22)) {}

    /// What the flow's rule writes to the destination address.
    static uint32_t translated(uint32_t source) { return ~source; }

    uint32_t source;
    uint32_t destination;
    uint16_t source_port;
    uint16_t destination_port;
};

struct UdpHeaders {
    rte_ether_hdr ethernet;
    rte_ipv4_hdr ip;
    rte_udp_hdr udp;
};

/// Makes a frame of each flow in turn, and from then on frames of random flows.
class FrameSource {
public:
    explicit FrameSource(uint32_t flows) : flows_(flows) {}

    /// Returns a hash of the flow, as a card would.
    uint32_t write_next(uint8_t* frame) {
        static constexpr uint8_t kBlank[kFrameSize] = {2,    0, 0, 0,  0, 2, 2, 0, 0,  0,  0, 1, 8, 0,
                                                       0x45, 0, 0, 50, 0, 0, 0, 0, 64, 17, 0, 0, 0, 0,
                                                       0,    0, 0, 0,  0, 0, 0, 0, 0,  0,  0, 30};
        random_ = random_ * 6364136223846793005U + 1442695040888963407U;
        const UdpFlow flow(first_pass_ < flows_ ? first_pass_++
                                                : static_cast<uint32_t>((random_ >> 32) * flows_ >> 32));
        uint64_t sum = uint64_t{0x4500 + 50 + 0x4011} + flow.source + flow.destination;
        for (int fold = 0; fold < 3; ++fold) sum = (sum & 0xffff) + (sum >> 16);
        std::memcpy(frame, kBlank, kFrameSize);
        auto& headers = *reinterpret_cast<UdpHeaders*>(frame);
        headers.ip.hdr_checksum = rte_cpu_to_be_16(static_cast<uint16_t>(~sum));
        headers.ip.src_addr = rte_cpu_to_be_32(flow.source);
        headers.ip.dst_addr = rte_cpu_to_be_32(flow.destination);
        headers.udp.src_port = rte_cpu_to_be_16(flow.source_port);
        headers.udp.dst_port = rte_cpu_to_be_16(flow.destination_port);
        return flow.destination ^ flow.destination >> 16;
    }

private:
    uint32_t flows_;
    uint32_t first_pass_ = 0;
    uint64_t random_ = 1;
};

inline bool is_translated(const uint8_t* frame) {
    const rte_ipv4_hdr& ip = reinterpret_cast<const UdpHeaders*>(frame)->ip;
    return rte_be_to_cpu_32(ip.dst_addr) == UdpFlow::translated(rte_be_to_cpu_32(ip.src_addr));
}

/// The file through which the benchmark gives orders to the driver inside Open vSwitch.
struct TrafficOrder {
    static constexpr const char* kVariable = "TRAFFIC_ORDER";

    uint32_t flows;
    /// The benchmark sets this, and the driver clears it when it has sent them and set the two results.
    std::atomic<uint64_t> bursts;
    uint64_t translated;
    double thread_seconds;
};

}  // namespace softdpu::bench
