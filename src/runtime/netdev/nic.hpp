// SPDX-License-Identifier: Apache-2.0
// A device's Ethernet port, where its wire, the kernel, the program's queues and the steering rules meet.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "runtime/base/mutex.hpp"
#include "runtime/base/rcu.hpp"
#include "runtime/device/device.hpp"
#include "runtime/netdev/drop.hpp"
#include "runtime/netdev/frame.hpp"

namespace softdpu::netdev {

/// Where frames leave a port.
enum class Exit : uint8_t { kWire, kQueues, kKernel };
inline constexpr size_t kExits = 3;

/// Decides where each frame of a port goes. Any number of threads call it at once, each in an RCU read-side section.
class Steering {
public:
    /// How far the program has got with its rules, on any port.
    struct RuleState {
        uint64_t changes = 0;     ///< Grows with each change to a rule.
        bool has_root = false;    ///< Whether this port has rules for frames from the wire.
        bool is_waiting = false;  ///< Whether rules wait for the end of their batch, and so do not apply yet.
    };

    /// Each takes at most kBurst frames, and passes every one to some port's `Nic::output` or accounts for it.
    virtual void receive(std::span<const Frame> frames) = 0;
    virtual void transmit(std::span<const Frame> frames) = 0;
    /// Whether frames may have an `offload`. The answer holds until the read-side section ends.
    virtual bool takes_offloads() const = 0;
    virtual RuleState rule_state() const = 0;

protected:
    ~Steering() = default;
};

/// One of the program's receive queues.
class RxQueue {
public:
    /// Copies the first frames into the program's buffers, and returns how many it took before it was full. It also
    /// takes, and counts as dropped, a frame that can never fit. Any number of threads call it at once, each in an RCU
    /// read-side section. The frames are at most kBurst, and have no `offload`.
    virtual size_t deliver(std::span<const Frame> frames) = 0;
    /// Tells of frames that `deliver` did not take and that are lost, as opposed to offered again. The port has counted
    /// them as dropped. Called as `deliver` is.
    virtual void count_missed(size_t /*frames*/) {}

protected:
    ~RxQueue() = default;
};

/// There is one for each device, which is never destroyed. Thread-safe. Only `output` may be called in an RCU read-side
/// section. A forked child must not use a port that its parent had started.
class Nic {
public:
    static constexpr size_t kMaxQueues = 1024;

    static Nic& of(Device& device);

    /// Adds a user, which must later call `stop`. The first opens the netdevs of item `port_id` of SOFTDPU_PORTS.
    /// Without an id, that is the first item which no port has.
    Status start(std::optional<uint16_t> port_id);
    /// The last user closes the netdevs, and logs the sums of the drops.
    void stop();
    /// `start` and `stop` for the steering, whose id replaces one that the netdevs were opened by. ALREADY_EXIST if
    /// there is a steering. When `stop_steering` returns, the steering is no longer called.
    Status start_steering(uint16_t port_id, Steering& steering);
    void stop_steering();

    /// ALREADY_EXIST if the number is taken.
    Status attach_queue(uint16_t number, RxQueue& queue);
    /// When this returns, the queue is no longer called.
    void detach_queue(uint16_t number);
    /// Sets the queue that gets all arriving frames while there is no steering, or with null removes it. When this
    /// returns, the former one is no longer called.
    void set_default_queue(RxQueue* queue);
    /// Tells that the program has begun to poll one of the queues. Cheap enough to call at every poll.
    void note_poll() {
        if (!was_polled_.load(std::memory_order_relaxed)) was_polled_ = true;
    }

    /// Takes any number of frames from the wire, on the calling thread.
    void receive(std::span<const Frame> frames);
    /// Takes any number of frames from the program or the kernel, on the calling thread.
    void transmit(std::span<const Frame> frames);
    /// Sends out at most kBurst frames, and counts those that cannot leave as dropped. Returns how many left, counting
    /// each segment. The caller is in an RCU read-side section.
    size_t output(Exit exit, std::span<const Frame> frames);

    /// All zeros while there is no steering.
    Steering::RuleState rule_state() const;

    Device& device;
    DropCounters drops;

private:
    struct Wiring;

    explicit Nic(Device& owner) : device(owner) {}
    Status add_user(uint16_t port_id, bool replaces) SOFTDPU_REQUIRES(mutex_);
    void remove_user() SOFTDPU_REQUIRES(mutex_);
    void close_netdevs() SOFTDPU_REQUIRES(mutex_);
    size_t deliver(RxQueue* queue, std::span<const Frame> frames);

    Mutex mutex_;
    uint32_t users_ SOFTDPU_GUARDED_BY(mutex_) = 0;
    std::atomic<Wiring*> wiring_{nullptr};
    std::atomic<Steering*> steering_{nullptr};
    std::atomic<RxQueue*> default_queue_{nullptr};
    std::array<std::atomic<RxQueue*>, kMaxQueues> queues_{};
    std::atomic<bool> was_polled_{false};
};

}  // namespace softdpu::netdev
