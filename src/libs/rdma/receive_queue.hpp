// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/rdma/work_request.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::rdma {

/// The receives that a context's queue pairs share, and the line of those that found none. They are served in turn, and
/// only as many as there are receives, so the cost of a message does not grow with the length of the line.
class ReceiveQueue {
public:
    /// A queue pair's place in the line.
    struct Waiter : QueueLinks<Waiter> {
        explicit Waiter(QueuePair& pair) : owner(pair) {}

        QueuePair& owner;
        bool in_line = false;
        uint64_t promised_in = 0;  ///< The round in which it was promised a receive.
    };

    void post(RdmaWorkRequest& receive);
    /// The oldest receive that is not promised to another; or null, and then the waiter has joined the line.
    RdmaWorkRequest* take(Waiter& waiter);
    /// The oldest receive, or null.
    RdmaWorkRequest* take_any();
    void leave(Waiter& waiter);

    bool can_serve() const { return !line_.empty() && posted_ > promised_; }
    /// Takes the first waiter out of the line. Needs `can_serve`.
    QueuePair& next_in_line();
    /// Keeps a receive for a waiter whose peer has yet to send again. A peer may never do so, and therefore all
    /// promises lapse at the time that this returns.
    link::Deadline promise(Waiter& waiter);
    /// Returns when to call this again.
    link::Deadline check_timeout(link::Deadline now);

private:
    void drop_promise(Waiter& waiter);

    IntrusiveQueue<RdmaWorkRequest> receives_;
    IntrusiveQueue<Waiter> line_;
    size_t posted_ = 0;
    size_t promised_ = 0;
    uint64_t round_ = 1;
    link::Deadline round_ends_ = link::Deadline::max();
};

}  // namespace softdpu::rdma
