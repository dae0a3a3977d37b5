// SPDX-License-Identifier: Apache-2.0
// Lets a stream of writes on loopback share TCP segments, each of which costs ten times as much as a system call.
//
// While the writer streams, it turns Nagle's algorithm on. Its kernel then holds data back until the last small segment
// is acknowledged, and needs nothing more from the writer's process. The writer flags such messages, and the reader
// acknowledges them before it reads on, so that nothing waits for TCP's delayed acknowledgement.
#pragma once

#include <netinet/tcp.h>

#include <algorithm>
#include <utility>

#include "runtime/link/net/socket.hpp"

namespace softdpu::link {

class Coalescing {
public:
    /// The flag in a message's size.
    static constexpr uint32_t kFlag = 1U << 31;

    /// What to add to the size of the next message.
    uint32_t flag() const { return flags_ ? kFlag : 0; }

    void after_write(const Socket& socket) {
        // A write that follows a read is likely to be a reply, or the next request.
        score_ = std::clamp(score_ + (std::exchange(read_since_write_, false) ? -4 : 1), 0, kStreaming);
        // The first message to be held back must have a flagged one in front of it.
        const bool holds_back = flags_ && score_ > 0;
        if (std::exchange(holds_back_, holds_back) != holds_back)
            set_option(socket, IPPROTO_TCP, TCP_NODELAY, holds_back ? 0 : 1);
        flags_ = holds_back || score_ == kStreaming;
    }

    void after_read() { read_since_write_ = unacknowledged_ = true; }

    /// Notes the flag of a message that has come, and returns its size.
    uint32_t strip_flag(uint32_t size) {
        peer_flags_ = (size & kFlag) != 0;
        return size & ~kFlag;
    }

    void before_read(const Socket& socket) {
        constexpr int kOnlyThisOnce = 2;  // Linux goes back to delaying after an even value.
        if (peer_flags_ && std::exchange(unacknowledged_, false))
            set_option(socket, IPPROTO_TCP, TCP_QUICKACK, kOnlyThisOnce);
    }

private:
    static constexpr int kStreaming = 16;

    int score_ = 0;
    bool flags_ = false;
    bool holds_back_ = false;
    bool read_since_write_ = false;
    bool peer_flags_ = false;
    bool unacknowledged_ = false;
};

}  // namespace softdpu::link
