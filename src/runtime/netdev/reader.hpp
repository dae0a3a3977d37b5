// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/service_thread.hpp"
#include "runtime/netdev/backlog.hpp"
#include "runtime/netdev/burst_buffer.hpp"
#include "runtime/netdev/netdev.hpp"
#include "runtime/netdev/offload.hpp"

namespace softdpu::netdev {

/// The thread that reads a netdev and gives its frames to a port. It runs from construction to destruction, and is
/// paused at first.
class NetdevReader final : FrameReceiver {
public:
    /// `side` is what the netdev is to the port.
    NetdevReader(Netdev& netdev, Exit side, const ReplaySetting& replay);

    /// Gives the frames that are read from now on to `nic`. Nothing is read before the first call.
    void connect(Nic& nic) { owner_ = &nic; }
    /// Returns once all that was read has been passed on, and nothing more is read. Returns false if the thread is held
    /// up for a second, as by a full destination. It then pauses as soon as it can, and further calls only ask.
    bool pause();
    void resume();

private:
    void add(const Frame& frame) override;
    void add_from_kernel(std::span<uint8_t> frame, VirtioHeader& header) override;
    void add_captured(std::span<uint8_t> frame) override;
    void flush() override;
    void set_lossless(bool is_lossless) override;
    void count_dropped(Drop cause, uint64_t frames) override { nic().drops.count(cause, frames); }
    bool stopping() const override { return thread_.stopping(); }
    bool goes_on() override;
    bool await_input(int fd) override;
    bool await_time(RunClock::time_point time) override;
    bool await_readiness() override;

    Nic& nic() const { return *owner_; }
    void run();
    /// Returns at `resume` or the stop.
    void park();
    void add_segments(const Segmenter& segmenter);
    void drain_backlog();
    /// Now and then collects the kernel's drops, and suits the thread's scheduling to the traffic.
    void review_traffic();
    /// Ends early for input on `fd`, at `pause` and `resume`, and at the stop. Without a time, there is no limit.
    bool sleep(std::optional<RunClock::duration> time, int fd = -1) const;
    /// `sleep` at a point where the thread may pause.
    bool wait(std::optional<RunClock::duration> time, int fd = -1);

    Netdev& netdev_;
    const Exit side_;
    const ReplaySetting& replay_;
    std::atomic<Nic*> owner_{nullptr};
    std::atomic<bool> is_paused_{true};
    /// Whether the thread will look at `is_paused_` before it next reads.
    std::atomic<bool> is_parked_{true};
    BurstBuffer burst_;
    Backlog backlog_;
    bool has_told_of_stall_ = false;
    bool has_told_of_datagram_ = false;
    RunClock::time_point reviewed_at_ = RunClock::now();
    uint64_t frames_since_review_ = 0;
    bool is_batching_ = false;
    ServiceThread thread_;
};

}  // namespace softdpu::netdev
