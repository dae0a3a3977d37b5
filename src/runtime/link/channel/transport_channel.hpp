// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/life_cycle.hpp"
#include "runtime/link/channel/channel_probe.hpp"
#include "runtime/link/channel/send_queue.hpp"
#include "runtime/link/node/directory.hpp"
#include "runtime/link/node/remote.hpp"
#include "runtime/link/transport/transport.hpp"

namespace softdpu::link {

/// The implementation of Channel: a transport's endpoint for the messages, and a control socket that sets it up and
/// detects the peer's end. transport_channel_set_up.cpp has all that happens until the channel is open.
class TransportChannel final : public Channel {
public:
    enum class ChannelEnd : uint8_t { kConnects, kListens };

    /// A channel to the process `pid` of this machine.
    TransportChannel(const Directory& directory, std::string_view service, ChannelEnd side, Socket control, pid_t pid);
    /// A channel to another machine.
    TransportChannel(const Directory& directory, std::string_view service, ChannelEnd side, RemotePair pair);
    ~TransportChannel() override;

    /// The first step of the side that connects.
    Status offer(const Transport& transport);

    Status status() override;
    bool peer_gone() override;
    Status send(Bytes head, Bytes body) override { return send(head, body, false); }
    Status send_more(Bytes head, Bytes body) override { return send(head, body, true); }
    bool is_broken() const override { return gone(); }
    bool needs_flush() const override { return transport_ != &kShmTransport; }
    size_t fragment_size() const override { return endpoint_ != nullptr ? endpoint_->fragment_size() : kMaxMessage; }
    Status post(Bytes head, Bytes body) override;
    size_t queued() const override { return queue_.size(); }
    bool replace_newest(Bytes message) override { return queue_.replace_newest(message); }
    bool has_room() override;
    void finish() override;
    bool flush() override;
    void pop() override;
    void drain() override;

    std::string_view transport() const override { return transport_ != nullptr ? transport_->name : "none"; }
    std::string peer_name() const override { return peer_name_; }
    bool between_machines() const override { return bootstrap_.remote; }
    pid_t peer_pid() const override { return pid_; }
    std::shared_ptr<void> keep_shared_area() override {
        return endpoint_ != nullptr ? endpoint_->shared_area() : nullptr;
    }

private:
    /// What the set-up waits for.
    enum class Stage : uint8_t {
        kTls,        ///< The side that connects has a hello to send, once the control socket can take it.
        kGreeting,   ///< The hello or the welcome.
        kHandshake,  ///< The transport's own handshake, and the Ready frames.
    };

    struct Phase {
        Status state = DOCA_ERROR_CONNECTION_INPROGRESS;
        bool gone = false;
        bool operator==(const Phase&) const = default;
    };
    /// What `arm` has reported, until the user's next call.
    struct PendingEvents {
        bool room = false;
        bool change = false;
    };

    Peeked peek_next() override;
    bool arm() override;
    void on_ready() override;

    void adopt(RemotePair pair);
    bool set_up();
    Status take_step();
    Status handle(ControlFrame& frame);
    Status answer(ControlFrame& hello);
    void send_hello();
    void become_open();

    bool is_open() { return state_ == DOCA_SUCCESS || (state_ == DOCA_ERROR_CONNECTION_INPROGRESS && set_up()); }
    bool gone() const {
        return state_ == DOCA_SUCCESS ? endpoint_->peer_gone : state_ != DOCA_ERROR_CONNECTION_INPROGRESS;
    }
    /// Whether messages can pass straight to and from the endpoint.
    bool is_plain() const { return state_ == DOCA_SUCCESS && probe_ == nullptr && !queue_.holds_any(); }
    Phase phase() const { return {state_, gone()}; }
    Status send(Bytes head, Bytes body, bool more);
    bool send_early(Bytes head, Bytes body);
    Status send_with_care(Bytes head, Bytes body);
    Status note_send(Status status);
    Peeked peek_with_care();
    Status transmit(Bytes head, Bytes body);
    Status transmit_probed(Bytes head, Bytes body);
    bool push_queue();
    void share_queue();
    void end(Status status, std::string_view problem);
    void poll_control();
    void read_control();
    void end_if_finished();
    void abandon_after_fork();

    const Directory& directory_;
    std::string service_;
    const bool connects_;
    Stream control_;
    Bootstrap bootstrap_;
    pid_t pid_ = 0;
    std::string peer_name_;
    FrameReader reader_;
    const Transport* wanted_ = nullptr;
    const Transport* transport_ = nullptr;
    std::unique_ptr<TransportEndpoint> endpoint_;
    std::unique_ptr<ChannelProbe> probe_;
    std::optional<StatusRecord> record_;

    Stage stage_ = Stage::kGreeting;
    bool sent_ready_ = false;
    bool received_ready_ = false;
    Status state_ = DOCA_ERROR_CONNECTION_INPROGRESS;
    int64_t checked_at_ = 0;
    uint32_t refreshes_seen_ = 0;

    SendQueue queue_;
    uint64_t sent_ = 0;    // Messages handed to the transport.
    uint64_t popped_ = 0;  // Messages popped from the transport.
    bool queue_is_shared_ = false;
    bool closing_ = false;
    /// How many messages the peer has sent in all, if it has said so as it closed.
    std::optional<uint64_t> peers_total_;
    /// The file of the peer's send queue, if it has ever needed one.
    std::vector<Socket> peers_queue_;
    /// Messages that were drained or recovered. They come before any in the transport.
    SendQueue::Messages drained_;

    // What the user has been told, from which `arm` decides whether there is an event.
    Phase seen_;
    Phase armed_in_;
    PendingEvents pending_;
    bool peeked_ = false;
    bool wants_room_ = false;

    Hook after_fork_{ProcessEvent::kForked, [this] { abandon_after_fork(); }};
};

Status check_name(std::string_view name);

}  // namespace softdpu::link
