// SPDX-License-Identifier: Apache-2.0
// A device's Ethernet port, where its wire, the kernel, the program's queues and the steering rules meet.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/base/rcu.hpp"
#include "runtime/device/device.hpp"
#include "runtime/netdev/drop.hpp"
#include "runtime/netdev/frame.hpp"
#include "runtime/netdev/operation_state.hpp"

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
    /// The cause for which `deliver` has just stopped short. A queue without buffers should stop as a full one does, so
    /// that a replay waits for it.
    virtual Drop shortage() const { return Drop::kQueueFull; }
    /// The frames that the program has not taken yet. Called as `deliver` is.
    virtual size_t unread() const { return 0; }

protected:
    ~RxQueue() = default;
};

class Nic;
class Netdev;
class WireClaim;
class Wiring;

/// One of the places where frames leave a port.
struct Destination {
    static constexpr uint32_t kDefaultQueue = UINT32_MAX;

    bool operator==(const Destination&) const = default;

    Nic* nic;
    Exit exit;
    uint32_t queue = 0;
};

/// There is one for each device and representor, which is never destroyed. Thread-safe. Only `output` may be called in
/// an RCU read-side section. A forked child finds it stopped and without queues, and its `stop` for a parent's `start`
/// does nothing.
class Nic {
public:
    /// What shows whether the program is ready for a replay.
    struct Activity {
        bool has_steering = false;
        bool expects_steering = false;
        bool has_new_rules = false;  ///< Since the steering started.
        Steering::RuleState rules{};
        uint64_t polls = 0;  ///< Grows if there has been a poll since it was last read.
    };

    static constexpr size_t kMaxQueues = 1024;

    static Nic& of(const PciFunction& function);
    /// Tells whether the program is going to start a steering on its ports. Replays then wait for that.
    static void expect_steering(bool is_expected);
    /// Tells that the program has the code of a steering. A port without one is then kUnsteered, and otherwise kActive.
    static void allow_steering();
    /// Whether this thread's frames will be offered again if a queue or a wire has no room for them.
    static bool can_wait();

    /// Adds a user, which must later call `stop`. The first opens the netdevs that SOFTDPU_PORTS gives this function,
    /// or else port `port_id`. Without an id, or if another port has it, that is the first id which no port has. IN_USE
    /// or ALREADY_EXIST if others hold those netdevs. A failure changes nothing.
    Status start(std::optional<uint16_t> port_id);
    /// The last user closes the netdevs, and logs the sums of the drops. `remove_queues` runs in between, so that no
    /// frame finds its queue gone and the sums are whole. It must not start or stop a port.
    void stop(const std::function<void()>& remove_queues = [] {});
    /// `start` and `stop` for the steering, whose id decides: a port that had this item gets another. ALREADY_EXIST if
    /// there is a steering. `stop_steering` ends the port's replays, and when it returns the steering is no longer
    /// called. The port has the operation state of `leader`, or else `state`, or else kActive.
    Status start_steering(uint16_t port_id, Steering& steering, std::optional<OperationState> state = std::nullopt,
                          Nic* leader = nullptr);
    void stop_steering();
    /// For this steering and all that it leads. ALREADY_EXIST if another process has the state on one of their wires,
    /// or has asked for it on this device. A failure changes nothing.
    Status set_operation_state(OperationState state);
    /// For a steering that is about to stop: passes the frames to another process, if one is ready for them.
    void give_way();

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
    /// each segment and each frame that waits for room. The caller is in an RCU read-side section.
    size_t output(Exit exit, std::span<const Frame> frames);

    /// For messages.
    std::string_view name() const {
        const PciIdentity& identity = function.identity();
        return identity.ibdev_name.empty() ? identity.iface_name : identity.ibdev_name;
    }
    Activity activity();
    /// For a program that ends without stopping the port: also counts what its queues still hold.
    void summarize_at_exit();

    const PciFunction& function;
    DropCounters drops;

private:
    friend class Backlog;
    using SteeringEntry = void (Steering::*)(std::span<const Frame>);

    explicit Nic(const PciFunction& owner);
    static std::map<const PciFunction*, Nic*>& all() SOFTDPU_REQUIRES(mutex_);
    static Nic* holder_of(uint16_t port_id) SOFTDPU_REQUIRES(mutex_);
    static uint16_t first_free_id() SOFTDPU_REQUIRES(mutex_);
    /// Gives this port the netdevs of `port_id`, and other ones to a port that had those.
    Status rewire(uint16_t port_id, const Role& role, Steering& steering) SOFTDPU_REQUIRES(mutex_);
    void connect(Wiring& wiring, uint16_t port_id) SOFTDPU_REQUIRES(mutex_);
    Status claim_state(OperationState state) SOFTDPU_REQUIRES(mutex_);
    Status spread_state(OperationState state) SOFTDPU_REQUIRES(mutex_);
    void step_down() SOFTDPU_REQUIRES(mutex_);
    void remove_user(const std::function<void()>& remove_queues) SOFTDPU_REQUIRES(mutex_);
    void forget_parents_users();

    void steer(std::span<const Frame> frames, SteeringEntry entry, const Destination& unsteered);
    Netdev* netdev_at(Exit exit) const;
    /// `output` for one destination.
    size_t send(const Destination& destination, std::span<const Frame> frames);
    /// `send` for frames whose offloads the destination takes.
    size_t offer(const Destination& destination, std::span<const Frame> frames);
    /// Each returns how many segments it sent, and leaves in `frames` those that are to wait.
    size_t deliver(uint32_t number, std::span<const Frame>& frames);
    size_t write(Exit exit, std::span<const Frame>& frames);

    /// One for all ports, because a start may move netdevs between them.
    static ProcessMutex mutex_;
    uint32_t users_ SOFTDPU_GUARDED_BY(mutex_) = 0;
    OperationState state_ SOFTDPU_GUARDED_BY(mutex_) = OperationState::kActive;
    Nic* leader_ SOFTDPU_GUARDED_BY(mutex_) = nullptr;
    /// Null unless the program has asked for a state.
    std::unique_ptr<WireClaim> state_claim_ SOFTDPU_GUARDED_BY(mutex_);
    std::atomic<Wiring*> wiring_{nullptr};
    std::atomic<Steering*> steering_{nullptr};
    std::atomic<RxQueue*> default_queue_{nullptr};
    std::array<std::atomic<RxQueue*>, kMaxQueues> queues_{};
    std::atomic<bool> was_polled_{false};
    std::atomic<uint64_t> polls_{0};
    std::atomic<uint64_t> changes_at_start_{0};
    Hook at_fork_;
};

}  // namespace softdpu::netdev
