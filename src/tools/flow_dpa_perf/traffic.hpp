// SPDX-License-Identifier: Apache-2.0
// The tool's own packets: sending them, and seeing what leaves.
#pragma once

#include <softdpu/flow.h>

#include <array>
#include <atomic>
#include <thread>

#include "runtime/base/mutex.hpp"
#include "tools/flow_dpa_perf/devices.hpp"

namespace softdpu::dpa_perf {

/// Sends UDP into the active port, on the calling thread.
class Sender {
public:
    Sender(const Ports& ports, uint32_t meta);
    Sender(const Sender&) = delete;
    Sender& operator=(const Sender&) = delete;

    /// The destination ports count up from `first_port`.
    doca_error_t send(uint32_t count, uint16_t first_port);

private:
    static constexpr uint32_t kBurst = 32;

    doca_flow_port* port_;
    std::array<std::array<uint8_t, 60>, kBurst> frames_{};
    std::array<softdpu_flow_packet, kBurst> packets_{};
};

/// A thread that sends packets through all tables as fast as it can. They have begun when the constructor returns.
class Load {
public:
    explicit Load(const Ports& ports);

    /// So far. Throws if the thread has failed.
    uint64_t packets() const;

private:
    std::atomic<uint64_t> packets_{0};
    std::atomic<doca_error_t> status_{DOCA_SUCCESS};
    std::jthread thread_;
};

/// A classic pcap file, in memory.
class Capture {
public:
    static constexpr size_t kMaxBytes = 64 << 20;

    Capture();
    void add(const softdpu_flow_packet& packet);

    std::string bytes;
    uint64_t packets = 0;
    uint64_t left_out = 0;  ///< For the limit.
};

/// Reads the path selectors of the packets that the pipeline sends to the queues.
class Observer {
public:
    struct Seen {
        uint16_t selector;
        uint16_t destination_port;
    };
    using Handler = std::function<void(Seen)>;

    /// `capture` may be null. `handler` runs on the packets' threads, one call at a time.
    Observer(const Ports& ports, Capture* capture, Handler handler);
    Observer(const Observer&) = delete;
    Observer& operator=(const Observer&) = delete;
    /// Waits for the packets that are on their way.
    ~Observer();

private:
    static size_t sink(void* observer, const softdpu_flow_packet* packets, size_t count);

    doca_flow_port* port_;
    Capture* capture_ SOFTDPU_GUARDED_BY(mutex_);
    Handler handler_ SOFTDPU_GUARDED_BY(mutex_);
    Mutex mutex_;
};

}  // namespace softdpu::dpa_perf
