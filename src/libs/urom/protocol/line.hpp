// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <utility>

#include "libs/urom/protocol/message.hpp"

namespace softdpu::urom {

/// A channel in a poller that carries text, and notes whether anything moves.
class Line {
public:
    /// `owner` is what the poller's endpoint carries.
    Line(std::unique_ptr<link::Channel> channel, link::Poller& poller, void* owner);
    /// As link::Channel::connect. The line is its endpoint's owner.
    static Status connect(std::string_view name, link::Poller& poller, std::unique_ptr<Line>& line);

    void post(link::Bytes head, link::Bytes body = {}) { channel_->post(head, body); }
    void post(std::string_view message) { post(as_bytes(message)); }
    /// Sends what has waited. `peek` and `take` do so too.
    void flush();

    /// The next message, which lasts until `pop`. The peer may still be able to change it.
    std::optional<std::string_view> peek();
    void pop() { channel_->pop(); }
    /// A copy of the next message.
    std::optional<std::string> take();

    bool open() { return channel_->status() == DOCA_SUCCESS; }
    /// True only after the last message was taken.
    bool ended() { return channel_->has_ended(); }
    /// Whether a message was taken, or sent after a wait, since the last call.
    bool moved() { return std::exchange(moved_, false); }
    link::Channel& channel() { return *channel_; }

private:
    std::unique_ptr<link::Channel> channel_;
    bool moved_ = false;
};

}  // namespace softdpu::urom
