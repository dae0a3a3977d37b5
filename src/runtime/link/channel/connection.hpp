// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/life_cycle.hpp"
#include "runtime/link/channel/channel_probe.hpp"
#include "runtime/link/channel/send_queue.hpp"
#include "runtime/link/node/directory.hpp"
#include "runtime/link/node/remote.hpp"
#include "runtime/link/transport/transport.hpp"

namespace softdpu::link {

/// A channel: a control socket, on which it is set up and which shows the peer's end, and a transport's pipe.
/// connection_set_up.cpp has what happens until it is open.
class Connection final : public Channel {
public:
    enum class Side : uint8_t { kConnects, kListens };

    /// To the process `pid` of this machine.
    Connection(const Directory& directory, std::string_view service, Side side, Socket control, pid_t pid);
    /// To another machine.
    Connection(const Directory& directory, std::string_view service, Side side, RemotePair pair);
    ~Connection() override;

    /// The first step of the side that connects.
    Status offer(const Transport& transport);

    Status status() override;
    bool peer_gone() override;
    Status send(Bytes head, Bytes body) override;
    Status post(Bytes head, Bytes body) override;
    size_t queued() const override { return queue_.size(); }
    bool revise(Bytes message) override { return queue_.revise(message); }
    bool has_room() override;
    void finish() override;
    bool flush() override;
    std::optional<Bytes> peek() override;
    void pop() override;
    void drain() override;

    std::string_view transport() const override { return transport_ != nullptr ? transport_->name : "none"; }
    std::string peer_name() const override { return peer_name_; }
    bool between_machines() const override { return meeting_.remote; }
    pid_t peer_pid() const override { return pid_; }
    void* shared_area() override { return pipe_ != nullptr ? pipe_->shared_area() : nullptr; }

private:
    /// What the set-up waits for.
    enum class Stage : uint8_t {
        kTls,       ///< The side that connects has a hello to send, once the control socket can take it.
        kGreeting,  ///< The hello or the welcome.
        kPipe,      ///< The pipe's own handshake, and each end's word that it is done.
    };

    struct Phase {
        Status state = DOCA_ERROR_CONNECTION_INPROGRESS;
        bool gone = false;
        bool operator==(const Phase&) const = default;
    };
    /// What `arm` has reported, until the user's next call.
    struct News {
        bool room = false;
        bool change = false;
    };

    bool arm() override;
    void fired() override;

    void adopt(RemotePair pair);
    bool set_up();
    Status take_step();
    Status handle(Frame& frame);
    Status answer(Frame& hello);
    void send_hello();
    void become_open();

    bool is_open() { return state_ == DOCA_SUCCESS || (state_ == DOCA_ERROR_CONNECTION_INPROGRESS && set_up()); }
    bool gone() const { return state_ == DOCA_SUCCESS ? pipe_->peer_gone : state_ != DOCA_ERROR_CONNECTION_INPROGRESS; }
    Phase phase() const { return {state_, gone()}; }
    bool sends_before_open(Bytes head, Bytes body);
    Status transmit(Bytes head, Bytes body);
    Status transmit_probed(Bytes head, Bytes body);
    bool push_queue();
    void share_queue();
    void end(Status status, std::string_view problem);
    void check_control_sometimes();
    void read_control();
    void settle();
    void disown();

    const Directory& directory_;
    std::string service_;
    const bool connects_;
    Stream control_;
    Meeting meeting_;
    pid_t pid_ = 0;
    std::string peer_name_;
    FrameReader reader_;
    const Transport* wanted_ = nullptr;
    const Transport* transport_ = nullptr;
    std::unique_ptr<Pipe> pipe_;
    std::unique_ptr<ChannelProbe> probe_;
    std::optional<Record> record_;

    Stage stage_ = Stage::kGreeting;
    bool said_ready_ = false;
    bool heard_ready_ = false;
    Status state_ = DOCA_ERROR_CONNECTION_INPROGRESS;
    int64_t checked_at_ = 0;

    SendQueue queue_;
    uint64_t sent_ = 0;   // Messages that the pipe has taken,
    uint64_t taken_ = 0;  // and given.
    bool queue_is_shared_ = false;
    bool closing_ = false;
    /// How many messages the peer has sent in all, if it has said so as it closed.
    std::optional<uint64_t> peers_total_;
    /// The file of the peer's send queue, if it has ever needed one.
    std::vector<Socket> peers_queue_;
    /// Messages that come before any in the pipe.
    SendQueue::Messages drained_;

    // What the user knows.
    Phase seen_;
    Phase armed_in_;
    News news_;
    bool peeked_ = false;
    bool refused_ = false;

    Hook after_fork_{Moment::kForked, [this] { disown(); }};
};

Status check_name(std::string_view name);

}  // namespace softdpu::link
