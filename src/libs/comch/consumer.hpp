// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch_consumer.h>

#include <array>
#include <list>

#include "libs/comch/connection.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::comch {
class Consumer;
class ReceiveTask;
}  // namespace softdpu::comch

struct doca_comch_consumer : softdpu::Handle<doca_comch_consumer, softdpu::comch::Consumer> {};
struct doca_comch_consumer_task_post_recv
    : softdpu::Handle<doca_comch_consumer_task_post_recv, softdpu::comch::ReceiveTask> {};

namespace softdpu::comch {

/// A posted receive. NVIDIA's secure_channel frees these while they are posted, and then stops the consumer.
class ReceiveTask : public Task, public doca_comch_consumer_task_post_recv, public QueueLinks<ReceiveTask> {
public:
    static constexpr TaskKind kKind{.name = "comch.post_recv",
                                    .supported = Cap::kComchClient,
                                    .max_list_length = Cap::kComchMaxListLen,
                                    .waits = true,
                                    .may_be_freed_in_flight = true};

    uint32_t producer_id() const { return producer_id_; }
    std::span<const uint8_t> immediate() const { return {immediate_.data(), immediate_length_}; }
    /// Forgets what was received.
    void clear();

    /// Takes the header of a first piece.
    void begin(const Frame& frame);
    /// When it was last checked, and no more than a buffer can have.
    uint32_t room() const { return static_cast<uint32_t>(std::min<uint64_t>(room_, kMaxTransfer)); }
    size_t missing() const { return length_ - received_; }
    /// Takes at most `missing` bytes. They are dropped if the buffer cannot hold the whole.
    void take(link::Bytes piece);
    Status outcome() const { return outcome_; }

private:
    Status validate() override;
    Status depart() override { return check(); }
    Status execute(uint32_t part, uint32_t parts) override;
    Status check_fit();

    size_t room_ = 0;
    size_t length_ = 0;
    size_t received_ = 0;
    Status outcome_ = DOCA_SUCCESS;
    uint32_t producer_id_ = 0;
    uint32_t immediate_length_ = 0;
    alignas(std::max_align_t) std::array<uint8_t, kMaxImmediate> immediate_{};
};

/// Listens for lanes under a name of its own, tells each how many receives it has posted, and fills those in turn.
class Consumer final : public Context, public doca_comch_consumer {
public:
    static Status create(Connection& connection, const Mmap& mmap, doca_comch_consumer*& consumer);

    uint32_t id() const { return session_.id(); }
    uint32_t most_immediate() const { return most_immediate_; }
    Status set_most_immediate(uint32_t length);

    bool uses(const Mmap& mmap) const { return &mmap == mmap_; }
    void post(ReceiveTask& task);

    TaskPool<ReceiveTask, doca_comch_consumer_task_post_recv> receives{*this};

private:
    /// This end of a lane.
    struct Inlet {
        std::unique_ptr<link::Channel> channel;
        uint64_t told = 0;  // What `posted_total_` was in the last credit.
        ReceiveTask* filling = nullptr;
    };

    Consumer(Device& device, Membership session, const Mmap& mmap);

    Status on_start() override;
    void on_stop() override;
    bool has_peers() const override { return true; }
    bool poll() override;
    bool arm_events() override { return listener_ != nullptr && (session_->ended() || poller_.arm()); }

    ReceiveTask& take_posted();
    void count_room(uint32_t room);
    bool accept();
    bool drain();
    bool serve(Inlet& inlet);
    Status take_frame(Inlet& inlet, link::Bytes bytes);
    void send_credit(Inlet& inlet) const;
    void close(Inlet& inlet);

    Membership session_;
    const Mmap* mmap_;  // Only compared: the program may destroy it first.
    uint32_t most_immediate_;
    link::Poller poller_;
    std::unique_ptr<link::Listener> listener_;
    std::list<Inlet> inlets_;
    IntrusiveQueue<ReceiveTask> posted_;
    uint64_t posted_total_ = 0;
    uint32_t least_room_ = 0;
    size_t posted_with_least_room_ = 0;  // At 0, the next post finds the least anew.
    std::optional<RunClock::time_point> give_up_at_;
};

}  // namespace softdpu::comch
