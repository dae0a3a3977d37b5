// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_eth_rxq.h>
#include <doca_eth_rxq_cpu_data_path.h>

#include "libs/eth/mempool.hpp"
#include "libs/eth/queue.hpp"
#include "runtime/core/task/task_batch.hpp"

namespace softdpu::eth {
class ReceiveTask;
struct PacketEvent;
struct PacketEventBatch;
class Rxq;
}  // namespace softdpu::eth

struct doca_eth_rxq_task_recv : softdpu::Handle<doca_eth_rxq_task_recv, softdpu::eth::ReceiveTask> {};
struct doca_eth_rxq_event_managed_recv : softdpu::Handle<doca_eth_rxq_event_managed_recv, softdpu::eth::PacketEvent> {};
struct doca_eth_rxq_event_batch_managed_recv
    : softdpu::Handle<doca_eth_rxq_event_batch_managed_recv, softdpu::eth::PacketEventBatch> {};
struct doca_eth_rxq : softdpu::Handle<doca_eth_rxq, softdpu::eth::Rxq> {};

namespace softdpu::eth {

/// Posts its destination, and ends when a packet has been appended to that.
class ReceiveTask final : public Task, public doca_eth_rxq_task_recv {
public:
    static constexpr TaskKind kKind{.name = "eth.recv",
                                    .supported = Cap::kEthRxq,
                                    .max_list_length = Cap::kEthMaxListLen,
                                    .failure_stops_context = true,
                                    .waits = true};

    Rxq& queue() const;
    void complete(const PacketInfo& packet);

    PacketInfo info;

private:
    friend Task;

    Status on_submit() override;
    void on_completion() override;
    Status validate() override;
    Status execute(uint32_t part, uint32_t parts) override;
};

/// What the handler of one managed packet is given.
struct PacketEvent : doca_eth_rxq_event_managed_recv {
    explicit PacketEvent(Rxq& of) : owner(of) {}
    Rxq& queue() const { return owner; }

    Rxq& owner;
    Status status = DOCA_SUCCESS;
    PacketInfo info;
};

/// What the handler of a batch of them is given.
struct PacketEventBatch : doca_eth_rxq_event_batch_managed_recv {
    explicit PacketEventBatch(Rxq& of) : owner(of) {}
    Rxq& queue() const { return owner; }

    Rxq& owner;
    std::array<uint64_t, kMaxBatchSize> timestamps{};
    std::array<uint32_t, kMaxBatchSize> metadata{};
    std::array<uint32_t, kMaxBatchSize> hashes{};
    std::array<uint32_t, kMaxBatchSize> tags{};
    std::array<uint8_t, kMaxBatchSize> l3_ok{};
    std::array<uint8_t, kMaxBatchSize> l4_ok{};
};

/// A receive queue. The port's threads copy packets into the buffers of its ring, and progress calls report them.
class Rxq final : public EthQueue, public doca_eth_rxq {
public:
    /// The handlers of a managed queue: either of single events or of batches.
    struct Handlers {
        doca_data user_data{};
        doca_eth_rxq_event_managed_recv_handler_cb_t on_packet = nullptr;
        doca_eth_rxq_event_managed_recv_handler_cb_t on_error = nullptr;
        doca_eth_rxq_event_batch_managed_recv_handler_cb_t on_batch = nullptr;
        doca_eth_rxq_event_batch_managed_recv_handler_cb_t on_batch_error = nullptr;
        uint16_t least = 1;
        uint16_t most = 1;
    };

    static Status create(Device& device, uint32_t burst_size, uint32_t packet_size, doca_eth_rxq*& made);
    /// NOT_SUPPORTED, silently, for a type that softdpu lacks.
    static Status check_type(uint32_t type);

    Status set_type(uint32_t type);
    Status set_packet_size(uint32_t size);
    Status set_headroom(uint16_t size);
    Status set_tailroom(uint16_t size);
    Status set_memory(const Mmap& mmap, uint32_t offset, uint32_t length);
    Status set_handlers(const Handlers& handlers);
    Status moderate(uint16_t microseconds, uint16_t count);

    /// BAD_STATE unless the queue takes tasks.
    Status check_regular() const;
    /// BAD_STATE unless the setting is on.
    Status check_hash() const { return check_enabled(has_hash, "rx_hash"); }
    Status check_timestamp() const { return check_enabled(has_timestamp, "timestamp"); }
    Status check_flow_tag() const { return check_enabled(has_flow_tag, "flow_tag"); }

    ReceiveRing& ring() { return *ring_; }

    bool has_hash = false;
    bool has_timestamp = false;
    bool has_flow_tag = false;
    TaskPool<ReceiveTask, doca_eth_rxq_task_recv> receives{*this};

private:
    explicit Rxq(Device& device) : EthQueue(device, "receive") {}

    static Status check_enabled(bool enabled, const char* setting);
    Status check_memory() const;
    Status start_managed();
    /// When this returns, no packet arrives any more.
    void detach();
    bool complete_receives();
    Status check_arrivals(uint16_t count);
    void report_packets(uint16_t count);
    void report_failure();

    bool needs_tasks() const override { return !is_managed_; }
    Status on_start() override;
    Status on_id(uint16_t id) override;
    void before_stop() override;
    void on_stop() override;
    bool drained() const override;
    void on_idle() override;
    bool poll() override;
    bool arm_events() override;

    bool is_managed_ = false;
    SlotLayout layout_;
    const Mmap* mmap_ = nullptr;
    SupportsWeakRef::WeakRef mmap_ref_;
    uint32_t memory_offset_ = 0;
    uint32_t memory_length_ = 0;
    Handlers handlers_;
    bool is_stopped_by_program_ = false;
    Status failure_ = DOCA_SUCCESS;  // That the error handler has yet to be told of.
    Notifier notifier_{*this};
    // Both are made at each start, and outlast the stop, so that a stale buffer is refused and not a crash.
    std::unique_ptr<ReceiveRing> ring_;
    std::unique_ptr<Mempool> mempool_;
    PacketEvent event_{*this};
    PacketEventBatch event_batch_{*this};
};

inline Rxq& ReceiveTask::queue() const { return static_cast<Rxq&>(context()); }

}  // namespace softdpu::eth
