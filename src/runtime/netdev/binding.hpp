// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <vector>

#include "runtime/base/service_thread.hpp"
#include "runtime/netdev/netdev.hpp"
#include "runtime/netdev/nic.hpp"

namespace softdpu::netdev {

/// Connects a netdev to one exit of a port, and runs the thread that reads the netdev.
class NetdevBinding final : FrameReceiver {
public:
    NetdevBinding(Nic& nic, Exit exit, std::chrono::milliseconds quiet) : nic_(nic), exit_(exit), quiet_(quiet) {}

    Status open(const NetdevSetting& setting);
    void start_reading();
    void stop_reading() { thread_.stop(); }
    /// Returns the number of frames sent, and counts the others as dropped.
    size_t write(std::span<const Frame> frames);

private:
    /// Larger than the limit, so that an oversized frame is still oversized when the port counts it.
    static constexpr size_t kSlot = kMaxFrame + 64;

    void add(std::span<const uint8_t> frame) override;
    void add_captured(std::span<uint8_t> frame) override { finish_captured_offloads(frame, *this); }
    void count_missed(uint64_t frames) override { nic_.drops.count(Drop::kKernelOverflow, frames); }
    bool stopping() const override { return thread_.stopping(); }
    bool await_input(int fd) override { return sleep(fd, -1); }
    bool await_rules() override;
    void flush();
    bool sleep(int fd, int milliseconds);

    Nic& nic_;
    Exit exit_;
    std::chrono::milliseconds quiet_;
    uint64_t changes_at_start_ = 0;
    std::unique_ptr<Netdev> netdev_;
    std::vector<uint8_t> bytes_;
    std::array<Frame, kBurst> burst_{};
    size_t count_ = 0;
    ServiceThread thread_;
};

}  // namespace softdpu::netdev
