// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch.h>

#include "libs/comch/session.hpp"

namespace softdpu::comch {
class Connection;
class SendTask;
class Station;
}  // namespace softdpu::comch

struct doca_comch_connection : softdpu::Handle<doca_comch_connection, softdpu::comch::Connection> {};
struct doca_comch_task_send : softdpu::Handle<doca_comch_task_send, softdpu::comch::SendTask> {};

namespace softdpu::comch {

/// One message. It enters the channel in submit, so that a full channel can refuse it, and ends once it is flushed.
class SendTask : public Task, public doca_comch_task_send, public QueueLinks<SendTask> {
public:
    static constexpr TaskKind kKind{.name = "comch.send",
                                    .supported = Cap::kComchClient,
                                    .max_list_length = Cap::kComchMaxListLen,
                                    .waits = true,
                                    .acts_on_departure = true};

    void aim(Connection& connection, link::Bytes message);

private:
    Status validate() override { return DOCA_SUCCESS; }  // All was checked at allocation.
    Status depart() override;
    Status execute(uint32_t part, uint32_t parts) override;
    void abandon() override;
    size_t message_length() const override { return message_.size(); }
    bool still_connected() const;

    Connection* connection_ = nullptr;
    uint64_t generation_ = 0;
    link::Bytes message_;
    bool sent_ = false;
};

/// One end of the control channel between a server and a client. The object is used again for later connections, and
/// lasts as long as its station, so a program that keeps a handle too long gets errors and no crash.
class Connection : public doca_comch_connection, public QueueLinks<Connection> {
public:
    explicit Connection(Station& station) : station_(station) {}

    Station& station() const { return station_; }
    bool is_open() const { return phase_ == Phase::kOpen; }
    bool is_live() const { return channel_ != nullptr; }
    uint64_t generation() const { return generation_; }

    // For the program.

    Status check_sendable(size_t length) const;
    Status update_info();
    Status get_counter(uint32_t counter, uint64_t& value) const;
    /// Any thread may call this. BAD_STATE unless the connection is established.
    Status join(Role role, std::optional<Membership>& membership);
    /// IN_USE while it has producers or consumers.
    Status check_no_members() const { return is_open() ? session_->check_no_members() : DOCA_SUCCESS; }

    doca_data user_data{};

    // For the station.

    void begin(std::unique_ptr<link::Channel> channel, bool as_client);
    /// Handles at most one frame, and returns whether anything happened. A callback comes last.
    bool serve();
    void rouse_for_mail();
    /// Ends the tasks whose messages have gone out. Returns whether all have.
    bool flush();
    /// Closes the channel and fails the tasks that wait. Makes no callback.
    void close();
    /// After `close`: each consumer that the other end had, and then nothing.
    std::optional<uint32_t> next_expired();
    /// Whether the program ever heard of this connection.
    bool was_open() const { return was_open_; }

private:
    friend class SendTask;
    enum class Phase : uint8_t { kClosed, kHelloDue, kAwaitingHello, kAnswerDue, kOpen };
    struct Counters {
        uint64_t sent_messages, sent_bytes, received_messages, received_bytes;
    };

    /// The first lane to a new consumer, which tells it that it is known. It goes to the producers once it is open.
    struct Opening {
        std::shared_ptr<RemoteConsumer> consumer;
        Lane lane;
    };

    void open_lane(uint32_t consumer_id);
    void tend_lanes();
    Status send(link::Bytes message);
    bool push_out();
    bool greet();
    void open();
    Status take_hello(const Frame& frame);
    void take_other(const Frame& frame);
    template <size_t kRoom>
    [[gnu::noinline]] void deliver(link::Bytes body);
    void end_tasks(Status status);
    void lose();

    Station& station_;
    std::unique_ptr<link::Channel> channel_;
    Phase phase_ = Phase::kClosed;
    bool is_client_ = false;
    bool was_open_ = false;
    bool flush_due_ = false;
    uint32_t most_bytes_ = 0;  // The lower of the two ends' limits.
    uint64_t generation_ = 0;
    IntrusiveQueue<SendTask> unflushed_;
    Counters counters_{};
    Counters snapshot_{};
    std::vector<Opening> opening_;
    std::vector<uint32_t> expired_;
    Mutex session_mutex_;  // For `join`, and for changing the pointer.
    std::shared_ptr<Session> session_;
};

}  // namespace softdpu::comch
