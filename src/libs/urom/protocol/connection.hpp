// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <utility>

#include "libs/urom/protocol/message.hpp"

namespace softdpu::urom {

/// A link channel that is registered with a poller, carries UROM messages and tracks activity for timeouts.
class MessageConnection {
public:
    /// The poller reports `owner` when the channel is ready.
    MessageConnection(std::unique_ptr<link::Channel> channel, link::Poller& poller, void* owner);
    /// Connects as link::Channel::connect does. The poller reports the new connection itself as the owner.
    static Status connect(std::string_view name, link::Poller& poller, std::unique_ptr<MessageConnection>& connection);

    /// Sends or queues a message. A failure shows later, in `ended`.
    void post(link::Bytes head, link::Bytes body = {}) { std::ignore = channel_->post(head, body); }
    void post(std::string_view message) { post(as_bytes(message)); }
    /// Sends queued messages. `peek` and `take` also flush.
    void flush();

    /// The next message, valid until `pop`. It may lie in shared memory that the peer can still write.
    std::optional<std::string_view> peek();
    void pop() { channel_->pop(); }
    /// Pops the next message and returns a copy.
    std::optional<std::string> take();

    bool is_open() { return channel_->status() == DOCA_SUCCESS; }
    /// Whether the peer has closed and its last message has been taken.
    bool ended() { return channel_->has_ended(); }
    /// Whether `take` returned a message, or a queued message was sent, since the last call.
    bool take_activity() { return std::exchange(active_, false); }
    link::Channel& channel() { return *channel_; }

private:
    std::unique_ptr<link::Channel> channel_;
    bool active_ = false;
};

}  // namespace softdpu::urom
