// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/net/socket.hpp"
#include "support/peer.hpp"

namespace softdpu::test {

/// Sleeps on the poller for as long as it says nothing, so a lost wake-up fails the test.
inline void sleep_until(link::Poller& poller, const std::function<bool()>& done, Where where = Where::current()) {
    const link::Deadline deadline = link::deadline_after(std::chrono::seconds(20));
    while (poller.refresh(), !done()) {
        const bool woke = poller.arm() || readable(poller.fd(), 15000);
        ok(woke && RunClock::now() < deadline ? DOCA_SUCCESS : DOCA_ERROR_TIME_OUT, where);
    }
}

/// An open channel.
struct End {
    explicit End(std::unique_ptr<link::Channel> made) : channel(std::move(made)) {
        poller.add(*channel);
        sleep_until(poller, [&] { return channel->status() != DOCA_ERROR_CONNECTION_INPROGRESS; });
    }
    static End connect(std::string_view name) {
        std::unique_ptr<link::Channel> made;
        ok(link::Channel::connect(name, made));
        return End(std::move(made));
    }
    static End accept(link::Listener& listener) {
        link::Poller waiting;
        waiting.add(listener);
        std::unique_ptr<link::Channel> made;
        sleep_until(waiting, [&] { return (made = listener.accept()) != nullptr; });
        return End(std::move(made));
    }

    void send(link::Bytes message) {
        const size_t cut = message.size() / 3;
        Status status = DOCA_SUCCESS;
        sleep_until(poller, [&] {
            channel->peek();
            return (status = channel->send(message.first(cut), message.subspan(cut))) != DOCA_ERROR_AGAIN;
        });
        ok(status);
        sleep_until(poller, [&] { return channel->flush(); });
    }
    Bytes receive() {
        std::optional<link::Bytes> message;
        sleep_until(poller, [&] { return (message = channel->peek()) || channel->status() != DOCA_SUCCESS; });
        ok(message ? DOCA_SUCCESS : channel->status());
        Bytes copy(message->begin(), message->end());
        channel->pop();
        return copy;
    }
    Status end() {
        sleep_until(poller, [&] { return channel->status() != DOCA_SUCCESS; });
        return channel->status();
    }

    link::Poller poller;
    std::unique_ptr<link::Channel> channel;
};

inline std::unique_ptr<link::Listener> listen_on(std::string_view name) {
    std::unique_ptr<link::Listener> listener;
    ok(link::Listener::listen(name, listener));
    return listener;
}

}  // namespace softdpu::test
