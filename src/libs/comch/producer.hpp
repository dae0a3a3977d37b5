// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch_producer.h>

#include <array>
#include <map>

#include "libs/comch/connection.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::comch {
class Producer;
class ProducerSendTask;
class ConsumerRoute;
}  // namespace softdpu::comch

struct doca_comch_producer : softdpu::Handle<doca_comch_producer, softdpu::comch::Producer> {};
struct doca_comch_producer_task_send
    : softdpu::Handle<doca_comch_producer_task_send, softdpu::comch::ProducerSendTask> {};

namespace softdpu::comch {

/// Sends one buffer. It takes a credit during submit, and completes once its last fragment is flushed. If the buffer
/// may not fit, it also waits for the consumer's kRoom reply.
class ProducerSendTask final : public Task, public doca_comch_producer_task_send, public QueueLinks<ProducerSendTask> {
public:
    static constexpr TaskKind kKind{.name = "comch.producer_send",
                                    .supported = Cap::kComchClient,
                                    .max_list_length = Cap::kComchMaxListLen,
                                    .waits = true};

    uint32_t consumer_id = 0;
    uint8_t* immediate = nullptr;
    uint32_t immediate_length = 0;

private:
    friend Task;
    friend class ConsumerRoute;

    Status validate() override;
    Status on_submit() override;
    Status execute(uint32_t part, uint32_t parts) override;
    void on_completion() override;
    /// After a check: fails if the source's length has changed since submit.
    Status check_length_kept() const;

    ConsumerRoute* route_ = nullptr;
    bool begun_ = false;         // The first fragment is sent, and so the credit is spent.
    bool awaits_room_ = false;   // The kRoom reply has yet to come.
    uint64_t query_number_ = 0;  // The task's number among the lane's room queries.
    uint64_t room_ = 0;
    size_t length_ = 0;
    size_t sent_ = 0;
    /// The first fragment's header and immediate data.
    std::array<uint8_t, sizeof(FrameHeader) + kMaxImmediate> head_{};
};

/// One producer's path to one consumer: a lane, and the tasks queued on it, in order.
class ConsumerRoute {
public:
    ConsumerRoute(Context& producer, uint32_t consumer_id, std::shared_ptr<RemoteConsumer> consumer, ProducerLane lane);
    ~ConsumerRoute() { release(); }

    bool usable() const { return lane_.channel != nullptr && !consumer_->expired(); }
    bool has_tasks() const { return tasks_ > 0; }

    /// Switches to a spare lane, if there is one and the consumer has not yet accepted the current one.
    void prefer_spare(link::Poller& poller);
    /// Takes a credit for the task. AGAIN if there is none, and CONNECTION_RESET if the consumer has gone.
    Status admit(ProducerSendTask& task);
    /// Queues an admitted task, which the engine has just checked, and hands the lane what it takes. Call `flush` next,
    /// or after further tasks.
    void enqueue(ProducerSendTask& task);
    /// Completes the tasks whose buffers have gone out. Returns whether any task completed or the lane closed.
    bool flush();
    void release_task(ProducerSendTask& task);

    /// Reads credits and sends what fits. Returns whether any task completed or the lane closed.
    bool progress();
    /// If `admit` last gave AGAIN: returns whether there is credit now, and otherwise has it make the lane ready.
    bool arm_for_credit();
    /// Drops the tasks, which the task queue has already failed, and returns the lane for other producers to use.
    void release();

private:
    bool send_pending(bool first_is_checked);
    void note_opening();
    bool take_credit(size_t length);
    Status send_fragments(ProducerSendTask& task);
    Status send_cancel();
    Status read_credit();
    void handle_room_reply(uint64_t room);
    bool complete_flushed();
    void close();

    Context& producer_;
    const uint32_t consumer_id_;
    const std::shared_ptr<RemoteConsumer> consumer_;
    ProducerLane lane_;
    size_t tasks_ = 0;  // Counted from `admit` to `release_task`.
    uint32_t admitted_since_arming_ = 0;
    bool starved_ = false;  // The last `admit` found no credit.
    bool lane_failed_ = false;
    bool waits_for_flush_ = false;  // Some task was in `unflushed_` at the end of the last `flush`.
    bool mid_buffer_ = false;
    IntrusiveQueue<ProducerSendTask> unsent_;
    IntrusiveQueue<ProducerSendTask> unflushed_;
};

/// The sending end of the data path. It has a route to each consumer that it has sent to.
class Producer final : public Context, public doca_comch_producer {
public:
    static Status create(ComchConnection& connection, doca_comch_producer*& producer);

    uint32_t id() const { return data_path_.id(); }
    /// Calls `ConsumerRoute::admit` on the route to the task's consumer, which it opens if need be.
    Status admit(ProducerSendTask& task);
    /// Enqueues the task. Tasks that are flushed together go out together, while they have the same route.
    void send(ConsumerRoute& route, ProducerSendTask& task);

    TaskPool<ProducerSendTask, doca_comch_producer_task_send> sends{*this};

private:
    Producer(Device& device, DataPathMember data_path) : Context(device), data_path_(std::move(data_path)) {}

    ConsumerRoute* find_route(uint32_t consumer_id);
    Status open_route(uint32_t consumer_id, ConsumerRoute*& route);

    Status on_start() override;
    void before_stop() override;
    void on_stop() override;
    void on_idle() override { routes_.clear(); }
    bool has_peers() const override { return true; }
    bool poll() override;
    bool arm_events() override;
    void after_flush() override;

    DataPathMember data_path_;
    link::Poller poller_;
    /// By the consumer's id. Those that are no longer usable stay until their tasks have gone and the map has doubled.
    std::multimap<uint32_t, ConsumerRoute> routes_;
    size_t routes_at_sweep_ = 0;
    ConsumerRoute* unflushed_route_ = nullptr;
};

}  // namespace softdpu::comch
