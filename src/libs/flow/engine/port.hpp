// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>
#include <map>

#include "libs/flow/engine/queue.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/netdev/nic.hpp"

namespace softdpu::flow {

using netdev::Exit;
using netdev::kExits;

/// Takes the frames of one exit in place of the port's netdev or queues.
class Sink {
public:
    virtual ~Sink() = default;
    /// Returns how many of the first it took. Runs in an RCU read-side section.
    virtual size_t take(std::span<const netdev::Frame> frames) const = 0;

private:
    WireFrames wire_frames_;
};

struct LibrarySpec;

/// In the switch modes, a physical function's port has the pipes for its representors' frames too.
enum class Mode : uint8_t { kVnf, kSwitch, kExpertSwitch };

struct PortSpec {
    uint16_t id = 0;
    /// A representor's is its parent.
    Device* device = nullptr;
    Representor* representor = nullptr;
    /// For a representor: the port of its parent.
    Port* proxy = nullptr;
    ResourcePool::Counts allowed{};
    /// In bytes. Without it there is no limit.
    std::optional<uint32_t> action_memory;
    /// Empty unless the program has set one.
    std::optional<netdev::OperationState> state;
};

/// A Flow port: the steering of a device's frames, with its pipes and its queues of operations. A forward to a port
/// keeps the object alive after `stop`.
class Port : public RefCounted, public netdev::Steering {
public:
    /// The least that a card allocates for an entry's values.
    static constexpr uint32_t kActionMemoryOfEntry = 64;

    struct alignas(kCacheLine) Counters {
        std::atomic<uint64_t> received, transmitted, malformed, bad_size, looped, dropped, sent[kExits], lost[kExits];
    };

    /// `common` is the library's pool, unless each port has its own.
    Port(const PortSpec& spec, const LibrarySpec& library, std::shared_ptr<ResourcePool> common, const void* handle);

    /// The port whose pipes take this one's frames.
    Port& proxy() { return proxy_ ? *proxy_ : *this; }
    const Port& proxy() const { return proxy_ ? *proxy_ : *this; }
    bool is_representor() const { return static_cast<bool>(proxy_); }
    /// A representor has that of its switch.
    ResourcePool& pool() const { return *pool_; }
    Status check_queue(uint16_t number) const { return number < queue_count() ? DOCA_SUCCESS : fail_queue(number); }
    /// Those of connection tracking follow these.
    size_t queue_count() const { return pipe_queues_; }
    size_t all_queues() const { return queues_.size(); }
    EntryQueue& queue(size_t number) const { return *queues_[number]; }
    /// Opens the port's netdevs, and takes their frames. The rule lock must not be held.
    Status start();
    /// Releases the device and the sinks. The caller has closed the pipes.
    void stop();

    using PipeList = std::list<Ref<Pipe>>;
    PipeList::iterator adopt(Pipe& pipe);
    void close_pipe(PipeList::iterator place);
    Pipe* tracking_pipe() const { return tracking_pipe_; }
    /// Whether a new connection could be given a forward to the pipe.
    virtual bool offers_connections(const Pipe& target) const = 0;
    virtual void forget_connection_forwards() = 0;
    const PipeList& pipes() const { return pipes_; }
    void set_default_miss(const Forward& forward) { default_miss_.replace(new HeldForward(forward)); }

    // For the datapath.
    void receive(std::span<const netdev::Frame> frames) final;
    void transmit(std::span<const netdev::Frame> frames) final;
    bool takes_offloads() const final { return !WireFrames::are_required(); }
    RuleState rule_state() const final;
    /// Sends frames out by an exit, and counts them. On a wire they are `segments` frames.
    void send(Exit exit, std::span<const netdev::Frame> frames, uint64_t segments);
    Pipe* root(Domain domain) const { return roots_[static_cast<size_t>(domain)]; }
    const Forward& default_miss() const { return *default_miss_.get(); }
    /// The representor on this switch that has the id, or null.
    Port* find_member(uint32_t member_id);
    bool is_stopped() const { return is_stopped_; }

    const uint16_t id;
    const Mode mode;
    Device& device;
    netdev::Nic& nic;
    const std::array<uint8_t, 6> mac_address;
    RcuPointer<const Sink> sinks[kExits];
    std::set<uint16_t> pairs;
    /// Counts entries.
    std::optional<Quota> action_memory;
    Counters counters{};
    Counter default_misses;

private:
    using Members = std::map<uint32_t, Port*>;

    void set_member(uint16_t member_id, Port* member);
    Status fail_queue(uint16_t number) const;

    alignas(kCacheLine) std::atomic<Pipe*> roots_[kDomains]{};
    RcuPointer<const HeldForward> default_miss_;
    /// The representors of this switch that have not stopped.
    RcuPointer<const Members> members_;
    std::atomic<bool> is_stopped_{false};
    Ref<Port> proxy_;
    std::optional<netdev::OperationState> first_state_;
    std::shared_ptr<ResourcePool> pool_;
    size_t pipe_queues_;
    std::vector<Ref<EntryQueue>> queues_;
    Pipe* tracking_pipe_ = nullptr;
    PipeList pipes_;
    std::optional<UseGuard<PciFunction>> use_;
    /// Releases the device in a forked child, so that the child can close it.
    Hook after_fork_{ProcessEvent::kForked, [this] { use_.reset(); }};
};

}  // namespace softdpu::flow
