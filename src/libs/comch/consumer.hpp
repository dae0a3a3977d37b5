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
class PostReceiveTask;
}  // namespace softdpu::comch

struct doca_comch_consumer : softdpu::Handle<doca_comch_consumer, softdpu::comch::Consumer> {};
struct doca_comch_consumer_task_post_recv
    : softdpu::Handle<doca_comch_consumer_task_post_recv, softdpu::comch::PostReceiveTask> {};

namespace softdpu::comch {

/// A posted receive. NVIDIA's secure_channel frees these while they are posted, and then stops the consumer.
class PostReceiveTask final : public Task,
                              public doca_comch_consumer_task_post_recv,
                              public QueueLinks<PostReceiveTask> {
public:
    static constexpr TaskKind kKind{.name = "comch.post_recv",
                                    .supported = Cap::kComchClient,
                                    .max_list_length = Cap::kComchMaxListLen,
                                    .waits = true,
                                    .may_be_freed_in_flight = true};

    uint32_t producer_id() const { return producer_id_; }
    std::span<const uint8_t> immediate() const { return {immediate_.data(), immediate_length_}; }
    /// Resets the task for a new buffer.
    void clear();

    /// Records the header of a buffer's first fragment.
    void begin(const ComchFrame& frame);
    /// The destination's room at the last validation, capped at the largest transfer.
    uint32_t room() const { return static_cast<uint32_t>(std::min<uint64_t>(room_, kMaxTransfer)); }
    size_t missing() const { return length_ - received_; }
    /// Appends at most `missing` bytes. They are dropped if the whole buffer does not fit in the destination.
    void append(link::Bytes fragment);
    Status outcome() const { return outcome_; }

private:
    friend Task;

    Status validate() override;
    Status on_submit() override {
        return validate_at_submit([this] { return validate(); });
    }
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

/// The receiving end of the data path. It accepts lanes on an address of its own, grants each lane credit for the
/// receives posted, and fills those receives in order.
class Consumer final : public Context, public doca_comch_consumer {
public:
    static Status create(ComchConnection& connection, const Mmap& mmap, doca_comch_consumer*& consumer);

    uint32_t id() const { return data_path_.id(); }
    uint32_t max_immediate() const { return max_immediate_; }
    Status set_max_immediate(uint32_t length);

    bool uses(const Mmap& mmap) const { return &mmap == mmap_; }
    /// Adds a receive, of which the producers learn at `grant_credit`.
    void post(PostReceiveTask& task);
    void grant_credit();

    TaskPool<PostReceiveTask, doca_comch_consumer_task_post_recv> receives{*this};

private:
    /// The consumer's end of a lane.
    struct ConsumerLane {
        std::unique_ptr<link::Channel> channel;
        bool open = false;
        std::shared_ptr<CreditBoard> board{};  // The one that the producers might choose.
        uint64_t credited = 0;                 // The `posted_total_` in the last frame.
        bool flush_due = false;
        PostReceiveTask* receiving = nullptr;
        std::list<ConsumerLane>::iterator position{};
    };

    Consumer(Device& device, DataPathMember data_path, const Mmap& mmap);

    Status on_start() override;
    void on_stop() override;
    void after_flush() override { grant_credit(); }
    bool has_peers() const override { return true; }
    bool poll() override;
    bool arm_events() override { return listener_ != nullptr && (data_path_->ended() || poller_.arm()); }

    PostReceiveTask& take_posted();
    void count_room(uint32_t room);
    bool accept();
    bool drain();
    bool progress(ConsumerLane& lane);
    Status handle_frame(ConsumerLane& lane, link::Bytes bytes);
    void send_credit(ConsumerLane& lane) const;
    void close(ConsumerLane& lane);

    DataPathMember data_path_;
    const Mmap* mmap_;  // Only compared: the program may destroy it first.
    uint32_t max_immediate_;
    link::Poller poller_;
    std::unique_ptr<link::Listener> listener_;
    std::list<ConsumerLane> lanes_;
    IntrusiveQueue<PostReceiveTask> posted_;
    uint64_t posted_total_ = 0;
    uint64_t framed_total_ = 0;  // Each lane is due a frame with at least this total.
    std::shared_ptr<CreditBoard> board_;
    uint32_t min_room_ = 0;
    size_t posted_with_min_room_ = 0;  // At 0, the next post recomputes `min_room_`.
    std::optional<RunClock::time_point> drain_deadline_;
};

}  // namespace softdpu::comch
