// SPDX-License-Identifier: Apache-2.0
// Network devices, through which a port's frames come and go: a TAP, an existing interface, or capture files.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "runtime/base/status.hpp"
#include "runtime/netdev/frame.hpp"
#include "runtime/netdev/port_setting.hpp"

namespace softdpu::netdev {

/// Receives the frames that a netdev reads, and waits on its behalf. A wait returns false once the port is stopping.
class FrameReceiver {
public:
    /// Copies the frame. It reaches the pipes when a burst is full, or at the next wait.
    virtual void add(std::span<const uint8_t> frame) = 0;
    /// As `add`, for a frame that may have been captured before a card's offloads. Modifies it.
    virtual void add_captured(std::span<uint8_t> frame) = 0;
    /// Counts frames that the kernel has dropped before the port could read them.
    virtual void count_missed(uint64_t frames) = 0;
    virtual bool stopping() const = 0;
    virtual bool await_input(int fd) = 0;
    /// Waits until the program has changed its rules, and then left them alone for the port's quiet time.
    virtual bool await_rules() = 0;

protected:
    ~FrameReceiver() = default;
};

class Netdev {
public:
    virtual ~Netdev() = default;

    /// Runs on a thread of its own, until the input ends or the port stops.
    virtual void read(FrameReceiver& receiver) = 0;
    /// Returns the number of packets sent. Thread-safe, and never waits for room.
    virtual size_t write(std::span<const Frame> packets) = 0;
    virtual bool can_write() const { return true; }
};

/// The longest frame that the kernel hands over, before it is cut into segments.
inline constexpr size_t kMaxKernelFrame = 65536 + 64;

Status open_tap(const std::string& name, std::unique_ptr<Netdev>& netdev);
Status open_interface(const std::string& name, std::unique_ptr<Netdev>& netdev);

/// The entry point of libsoftdpu_pcap.so, which alone links libpcap.
extern "C" [[gnu::visibility("default")]] Status softdpu_open_capture(const NetdevSetting& setting,
                                                                      std::unique_ptr<Netdev>& netdev);

/// A tag that the kernel took out of a frame. A type of 0 is none.
struct StrippedVlan {
    uint16_t type = 0;
    uint16_t control = 0;
};

/// Segments a TCP or UDP frame, completes its checksums and reinserts the VLAN tag. Modifies `frame`.
void finish_offloads(std::span<uint8_t> frame, const VirtioHeader& header, StrippedVlan vlan, FrameReceiver& receiver);
/// Likewise for a frame from a capture, which has no virtio header: the frame itself shows what was left to the card.
void finish_captured_offloads(std::span<uint8_t> frame, FrameReceiver& receiver);

}  // namespace softdpu::netdev
