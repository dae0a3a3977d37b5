// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch.h>

#include "libs/comch/data_path.hpp"

namespace softdpu::comch {
class ComchConnection;
class ControlSendTask;
class ControlEndpoint;
}  // namespace softdpu::comch

struct doca_comch_connection : softdpu::Handle<doca_comch_connection, softdpu::comch::ComchConnection> {};
struct doca_comch_task_send : softdpu::Handle<doca_comch_task_send, softdpu::comch::ControlSendTask> {};

namespace softdpu::comch {

/// One control message. The channel takes it during submit, and so can refuse it when full. It goes out together with
/// the tasks that are flushed with it, and completes once the channel is flushed.
class ControlSendTask final : public Task, public doca_comch_task_send, public QueueLinks<ControlSendTask> {
public:
    static constexpr TaskKind kKind{.name = "comch.send",
                                    .supported = Cap::kComchClient,
                                    .max_list_length = Cap::kComchMaxListLen,
                                    .waits = true,
                                    .acts_on_submit = true};

    void init(ComchConnection& connection, link::Bytes message);

private:
    friend Task;

    Status validate() override { return DOCA_SUCCESS; }  // Allocation has checked everything.
    Status on_submit() override;
    Status execute(uint32_t part, uint32_t parts) override;
    void on_cancel() override;
    size_t message_length() const override { return message_.size(); }
    bool still_connected() const;

    ComchConnection* connection_ = nullptr;
    uint64_t generation_ = 0;
    link::Bytes message_;
    bool sent_ = false;
};

/// One end of the control channel between a server and a client. The object is reused for later connections and lives
/// as long as its endpoint, so a program that keeps a handle too long gets errors, not a crash.
class ComchConnection : public doca_comch_connection, public QueueLinks<ComchConnection> {
public:
    ComchConnection(ControlEndpoint& endpoint, bool is_client) : endpoint_(endpoint), is_client_(is_client) {}

    ControlEndpoint& endpoint() const { return endpoint_; }
    /// Null unless the endpoint is an `End`, which is Server or Client.
    template <class End>
    End* endpoint_if() const {
        return End::kIsClient == is_client_ ? static_cast<End*>(&endpoint_) : nullptr;
    }
    bool is_open() const { return handshake_ == HandshakeState::kOpen; }
    bool is_live() const { return channel_ != nullptr; }
    uint64_t generation() const { return generation_; }

    // For the program.

    Status check_sendable(size_t length) const;
    Status update_info();
    Status get_counter(uint32_t counter, uint64_t& value) const;
    /// Adds a producer or consumer, from any thread. BAD_STATE unless the connection is established.
    Status join(MemberRole role, std::optional<DataPathMember>& member);
    /// IN_USE while the connection has producers or consumers.
    Status check_no_members() const { return is_open() ? data_path_->check_no_members() : DOCA_SUCCESS; }

    doca_data user_data{};

    // For the endpoint.

    void begin(std::unique_ptr<link::Channel> channel);
    /// Handles at most one frame, and returns whether anything happened. Touches nothing after a callback.
    bool progress();
    void activate_if_notices();
    /// Flushes the channel, and completes the tasks whose messages have gone out. Returns whether all have.
    bool flush();
    /// Closes the channel and fails the tasks that wait. Makes no callback.
    void close();
    /// After `close`, returns the id of each remote consumer in turn, and then nothing.
    std::optional<uint32_t> next_expired();
    /// Whether the connection was ever reported to the program.
    bool was_open() const { return was_open_; }

private:
    friend class ControlSendTask;
    enum class HandshakeState : uint8_t { kClosed, kHelloDue, kAwaitingHello, kReplyDue, kOpen };
    struct ConnectionCounters {
        uint64_t sent_messages, sent_bytes, received_messages, received_bytes;
    };

    /// The first lane to a new remote consumer, which starts running when it sees the lane. Once open, the lane is left
    /// for the producers.
    struct OpeningLane {
        std::shared_ptr<RemoteConsumer> consumer;
        ProducerLane lane;
    };

    std::optional<bool> progress_chores();
    void handle_frame(link::Bytes bytes);
    void open_lane(uint32_t consumer_id);
    void progress_opening_lanes();
    Status send(link::Bytes message);
    bool send_pending();
    bool send_hello();
    void open();
    Status handle_hello(const ComchFrame& frame);
    void handle_control_frame(const ComchFrame& frame);
    template <size_t kRoom>
    [[gnu::noinline]] void deliver(link::Bytes body);
    void complete_tasks(Status status);
    void handle_loss();

    ControlEndpoint& endpoint_;
    const bool is_client_;
    std::unique_ptr<link::Channel> channel_;
    HandshakeState handshake_ = HandshakeState::kClosed;
    bool was_open_ = false;
    bool needs_flush_ = true;
    bool flush_due_ = false;
    uint32_t max_message_size_ = 0;  // The lower of the two ends' limits.
    uint64_t generation_ = 0;
    IntrusiveQueue<ControlSendTask> unflushed_;
    ConnectionCounters counters_{};
    ConnectionCounters snapshot_{};
    std::vector<OpeningLane> opening_;
    std::vector<uint32_t> expired_;
    Mutex data_path_mutex_;  // Held by `join`, and while the pointer below changes.
    std::shared_ptr<DataPath> data_path_;
};

}  // namespace softdpu::comch
