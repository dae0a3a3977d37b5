// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/external.hpp"
#include "libs/flow/queue.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/netdev/nic.hpp"

struct doca_flow_port : softdpu::Handle<doca_flow_port, softdpu::flow::Port> {};

namespace softdpu::flow {

/// A Flow port, with its pipes, entry queues and sinks. A Forward to a port keeps the object alive after `stop`.
class Port final : public doca_flow_port, public netdev::Steering, public std::enable_shared_from_this<Port> {
public:
    static constexpr size_t kExits = 3;

    struct Sink {
        softdpu_flow_sink_cb_t take;
        void* cookie;
    };

    struct PortCounters {
        std::atomic<uint64_t> received, transmitted, malformed, bad_size, looped, dropped, sent[kExits], lost[kExits];
    };

    /// `common` is the library's pool, unless each port has its own.
    Port(const PortConfig& config, const FlowConfig& library, ResourcePool* common);

    ResourcePool& pool() { return *pool_; }
    Status check_queue(uint16_t number) const;
    EntryQueue& queue(uint16_t number) { return queues_[number]; }
    const std::deque<EntryQueue>& queues() const { return queues_; }
    /// Releases the device and the sinks. The caller has closed the pipes.
    void stop();

    void adopt(std::shared_ptr<Pipe> pipe, bool is_root);
    void close_pipe(Pipe& pipe);
    const std::vector<std::shared_ptr<Pipe>>& pipes() const { return pipes_; }

    Status set_default_miss(doca_flow_port_default_miss_type type, bool count);
    Status query_default_miss(doca_flow_resource_query& result) const;
    softdpu_flow_port_counters read_counters() const;

    // For the datapath.
    void receive(std::span<const netdev::Frame> frames) override;
    void transmit(std::span<const netdev::Frame> frames) override;
    bool takes_offloads() const override { return false; }
    RuleState rule_state() const override;
    Pipe* root(bool egress) const { return roots_[egress ? 1 : 0]; }
    const Forward& default_miss() const { return *default_miss_.get(); }

    const uint16_t id;
    Device& device;
    netdev::Nic& nic;
    const std::array<uint8_t, DOCA_FLOW_ETHER_ADDR_LEN> mac_address;
    RcuPointer<const Sink> sinks[kExits];
    PortCounters counters{};
    Counter default_misses;

    // For the DPA provider.
    const DpaOps& dpa_ops;
    std::atomic<bool> has_dpa_queues{false};

    std::set<uint16_t> pairs;
    std::vector<doca_flow_parser_geneve_opt_cfg> geneve_options;
    std::vector<uint8_t> private_data;

private:
    std::optional<UseGuard<Device>> use_;
    /// Releases the device in a forked child, so that the child can close it.
    Hook after_fork_{ProcessEvent::kForked, [this] { use_.reset(); }};
    ResourcePool own_pool_;
    ResourcePool* pool_;
    std::deque<EntryQueue> queues_;
    std::vector<std::shared_ptr<Pipe>> pipes_;
    std::atomic<Pipe*> roots_[2]{};
    RcuPointer<const Forward> default_miss_;
    bool counts_default_misses_ = false;
};

}  // namespace softdpu::flow
