// SPDX-License-Identifier: Apache-2.0
// Network devices, through which a port's frames come and go: a TAP, an existing interface, capture files, a cable,
// or the link between a function and its representor.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "runtime/base/private_descriptor.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/base/status.hpp"
#include "runtime/netdev/drop.hpp"
#include "runtime/netdev/frame.hpp"
#include "runtime/netdev/port_setting.hpp"

namespace softdpu::link {
class Directory;
}

namespace softdpu::netdev {

/// Receives the frames that a netdev reads, and waits on its behalf. Frames reach the port when a burst is full, at
/// `flush`, and before each wait. A wait returns false once the port is stopping. During a wait, and only
/// then, another process may take a turn at reading the netdev.
class FrameReceiver {
public:
    /// The frame must stay valid until the next flush.
    virtual void add(const Frame& frame) = 0;
    /// As `add`, for a frame with kHeadroom in front of it and the header that the kernel gave it. Modifies both.
    virtual void add_from_kernel(std::span<uint8_t> frame, VirtioHeader& header) = 0;
    /// Copies a frame that may have been captured before a card's offloads. Modifies it.
    virtual void add_captured(std::span<uint8_t> frame) = 0;
    virtual void flush() = 0;
    /// Sets whether the next frames wait for room where they lead, or are dropped there. At first they do not.
    virtual void set_lossless(bool is_lossless) = 0;
    virtual void count_dropped(Drop cause, uint64_t frames) = 0;

    virtual bool stopping() const = 0;
    /// The wait between two bursts, which takes no time unless the port is paused.
    virtual bool goes_on() = 0;
    virtual bool await_input(int fd) = 0;
    virtual bool await_time(RunClock::time_point time) = 0;
    /// Waits until the program is ready for a replay.
    virtual bool await_readiness() = 0;

protected:
    ~FrameReceiver() = default;
};

struct WriteResult {
    size_t taken = 0;    ///< The number of frames, from the first, before the netdev was full.
    size_t refused = 0;  ///< How many of those, in segments, were not sent and never would be.
};

class Netdev {
public:
    virtual ~Netdev() = default;

    /// Called once, when nothing else can fail the port's start. What cannot be undone waits for this.
    virtual Status commit() { return DOCA_SUCCESS; }

    /// Runs on a thread of its own, until the input ends or the port stops.
    virtual void read(FrameReceiver& receiver) = 0;
    /// Whether the input is a regular file. If so, `rewind` prepares another `read`, once the last has ended.
    virtual bool is_replay() const { return false; }
    virtual Status rewind() { return DOCA_SUCCESS; }
    /// The frames that the kernel has dropped on their way here since the last call. Called on the reading thread.
    virtual uint64_t take_kernel_drops() { return 0; }
    /// Called on the reading thread, when other processes may have been reading.
    virtual void resume() {}

    /// Takes at most kBurst frames. `can_wait` says that those not taken will be offered again. Thread-safe, and never
    /// waits for room.
    virtual WriteResult write(std::span<const Frame> frames, bool can_wait) = 0;
    virtual bool can_write() const { return true; }
    /// Whether `write` takes a frame with this offload.
    virtual bool takes(const VirtioHeader& /*offload*/) { return false; }

    /// What another process needs in order to share the netdev, or -1 if it can open the netdev by itself.
    virtual int descriptor() const { return -1; }
    /// While another process has it open too, this one leaves it as it is at the start and the stop, with all unread
    /// frames.
    bool is_shared() const { return is_shared_; }
    bool was_shared() const { return was_shared_; }
    void set_shared(bool is_shared) {
        is_shared_ = is_shared;
        if (is_shared) was_shared_ = true;
    }

private:
    std::atomic<bool> is_shared_{false};
    std::atomic<bool> was_shared_{false};
};

/// `shared` is another process's `descriptor`, or empty.
Status open_tap(const std::string& name, PrivateDescriptor shared, std::unique_ptr<Netdev>& netdev);
Status open_interface(const std::string& name, PrivateDescriptor shared, std::unique_ptr<Netdev>& netdev);
/// Call this before `open_peer`, which would raise SIGXFSZ.
Status check_peer_fits();
Status open_peer(const link::Directory& directory, const NetdevSetting& setting, std::unique_ptr<Netdev>& netdev);
Status open_cable(const std::string& name, std::unique_ptr<Netdev>& netdev);

/// The entry point of libsoftdpu_pcap.so, which alone links libpcap.
extern "C" [[gnu::visibility("default")]] Status softdpu_open_capture(const NetdevSetting& setting, Pace pace,
                                                                      std::unique_ptr<Netdev>& netdev);

}  // namespace softdpu::netdev
