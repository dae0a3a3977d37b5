// SPDX-License-Identifier: Apache-2.0
// Generating the tool's own packets, and observing those that leave.
#pragma once

#include <softdpu/flow.h>

#include <array>
#include <atomic>
#include <thread>

#include "runtime/base/mutex.hpp"
#include "tools/flow_dpa_perf/devices.hpp"

namespace softdpu::dpa_perf {

/// Sends UDP into the active port, on the calling thread.
class PacketSender {
public:
    PacketSender(const FlowPorts& ports, uint32_t meta);
    PacketSender(const PacketSender&) = delete;
    PacketSender& operator=(const PacketSender&) = delete;

    /// The destination ports count up from `first_port`.
    doca_error_t send(uint32_t count, uint16_t first_port);

private:
    static constexpr uint32_t kBurst = 32;

    doca_flow_port* port_;
    std::array<std::array<uint8_t, 60>, kBurst> frames_{};
    std::array<softdpu_flow_packet, kBurst> packets_{};
};

/// A thread that sends packets through all tables at full speed. The constructor waits for the first packets.
class TrafficGenerator {
public:
    explicit TrafficGenerator(const FlowPorts& ports);

    /// The number sent so far. Throws if the thread has failed.
    uint64_t packets() const;

private:
    std::atomic<uint64_t> packets_{0};
    std::atomic<doca_error_t> status_{DOCA_SUCCESS};
    std::jthread thread_;
};

/// A classic pcap file, in memory.
class PcapBuffer {
public:
    static constexpr size_t kMaxBytes = 64 << 20;

    PcapBuffer();
    void add(const softdpu_flow_packet& packet);

    std::string bytes;
    uint64_t packets = 0;
    uint64_t left_out = 0;  ///< Packets that did not fit in kMaxBytes.
};

/// Reads the path selectors of the packets that the pipeline sends to the queues.
class PacketMonitor {
public:
    struct UdpPorts {
        uint16_t selector;
        uint16_t destination_port;
    };
    using Handler = std::function<void(UdpPorts)>;

    /// `capture` may be null. `handler` runs on the packets' threads, one call at a time.
    PacketMonitor(const FlowPorts& ports, PcapBuffer* capture, Handler handler);
    PacketMonitor(const PacketMonitor&) = delete;
    PacketMonitor& operator=(const PacketMonitor&) = delete;
    /// Waits for calls of the handler that are in progress.
    ~PacketMonitor();

private:
    static size_t sink(void* monitor, const softdpu_flow_packet* packets, size_t count);

    doca_flow_port* port_;
    PcapBuffer* capture_ SOFTDPU_GUARDED_BY(mutex_);
    Handler handler_ SOFTDPU_GUARDED_BY(mutex_);
    Mutex mutex_;
};

}  // namespace softdpu::dpa_perf
