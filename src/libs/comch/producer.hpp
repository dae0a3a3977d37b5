// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch_producer.h>

#include <array>

#include "libs/comch/connection.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::comch {
class Producer;
class ProduceTask;
class Route;
}  // namespace softdpu::comch

struct doca_comch_producer : softdpu::Handle<doca_comch_producer, softdpu::comch::Producer> {};
struct doca_comch_producer_task_send : softdpu::Handle<doca_comch_producer_task_send, softdpu::comch::ProduceTask> {};

namespace softdpu::comch {

/// Claims a posted receive in submit, and ends once its last piece is flushed. One that may not fit also waits for
/// the consumer to say.
class ProduceTask : public Task, public doca_comch_producer_task_send, public QueueLinks<ProduceTask> {
public:
    static constexpr TaskKind kKind{.name = "comch.producer_send",
                                    .supported = Cap::kComchClient,
                                    .max_list_length = Cap::kComchMaxListLen,
                                    .waits = true};

    uint32_t consumer_id = 0;
    uint8_t* immediate = nullptr;
    uint32_t immediate_length = 0;

private:
    friend class Route;

    Status validate() override;
    Status depart() override;
    Status execute(uint32_t part, uint32_t parts) override;
    void arrive() override;
    /// Whether the source is still as it was submitted.
    Status check_unchanged();

    Route* route_ = nullptr;
    bool begun_ = false;     // Whether the first piece has gone, and with it the credit.
    bool doubtful_ = false;  // Until the answer.
    uint64_t question_ = 0;  // Its number among the lane's doubtful pieces.
    uint64_t room_ = 0;
    size_t length_ = 0;
    size_t sent_ = 0;
    /// The first piece's header and immediate data.
    std::array<uint8_t, sizeof(FrameHeader) + kMaxImmediate> head_{};
};

/// One producer's way to one consumer: a lane, and the tasks that are on it, in order.
class Route {
public:
    Route(Context& producer, uint32_t consumer_id, std::shared_ptr<RemoteConsumer> consumer, Lane lane);
    Route(const Route&) = delete;
    Route& operator=(const Route&) = delete;
    ~Route() { release(); }

    uint32_t consumer_id() const { return consumer_id_; }
    bool usable() const { return lane_.channel != nullptr && !consumer_->expired(); }
    bool has_tasks() const { return tasks_ > 0; }

    /// Changes to a spare lane while the consumer has not accepted this one.
    void prefer_spare(link::Poller& poller);
    /// Claims a receive for the task, or gives AGAIN, or CONNECTION_RESET.
    Status admit(ProduceTask& task);
    /// Takes an admitted task, which it ends in this call or a later one.
    void carry(ProduceTask& task);
    void dismiss(ProduceTask& task);

    /// Reads credit and sends what fits. Returns whether there was anything to do.
    bool serve();
    /// Forgets the tasks, which the engine has ended, and leaves the lane to other producers.
    void release();

private:
    bool push_out();
    Status send_pieces(ProduceTask& task);
    Status send_cancel();
    Status read_credit();
    void take_room(uint64_t room);
    bool end_flushed();
    void close();

    Context& producer_;
    const uint32_t consumer_id_;
    const std::shared_ptr<RemoteConsumer> consumer_;
    Lane lane_;
    size_t tasks_ = 0;  // From `admit` to `dismiss`.
    bool accepted_ = false;
    bool mid_buffer_ = false;
    IntrusiveQueue<ProduceTask> unsent_;
    IntrusiveQueue<ProduceTask> unflushed_;
};

class Producer final : public Context, public doca_comch_producer {
public:
    static Status create(Connection& connection, doca_comch_producer*& producer);

    uint32_t id() const { return session_.id(); }
    /// `Route::admit`, on the route to the task's consumer.
    Status admit(ProduceTask& task);

    TaskPool<ProduceTask, doca_comch_producer_task_send> sends{*this};

private:
    Producer(Device& device, Membership session) : Context(device), session_(std::move(session)) {}

    Status open_route(uint32_t consumer_id, Route*& route);

    Status on_start() override;
    Status check_stoppable() override;
    void on_stop() override;
    void on_idle() override { routes_.clear(); }
    bool has_peers() const override { return true; }
    bool poll() override;
    bool arm_events() override { return running() && (session_->ended() || poller_.arm()); }

    Membership session_;
    link::Poller poller_;
    std::vector<std::unique_ptr<Route>> routes_;
};

}  // namespace softdpu::comch
