// SPDX-License-Identifier: Apache-2.0
// Listens on an address, and hands on the connections that are admitted. gRPC's own listener cannot ask who a peer is,
// takes 0.0.0.0 for IPv6 too, and stops for good when descriptors run out.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <set>
#include <thread>

#include "services/orchestrator/server/denied_connection.hpp"

namespace softdpu::orchestrator {

class Acceptor {
public:
    /// These run on the acceptor's thread.
    struct Handlers {
        /// The connection does not block.
        std::function<void(int listener, FileDescriptor connection)> serve;
        /// Once for each reason.
        std::function<void(const std::string&)> log;
    };

    explicit Acceptor(Admission admission) : admission_(std::move(admission)) {}
    ~Acceptor() { stop(); }

    /// A port of 0 becomes the one that the kernel chose. Connections wait until `start`. Gives 0 or an errno value.
    int listen(Address& address);
    void start(Handlers handlers);
    /// Frees the port, also if a forked child has the sockets.
    void stop();
    /// For a forked child, which has no thread to stop and must not destroy the object.
    void close_inherited() { listeners_.clear(); }

private:
    void run();
    void accept_from(int listener);
    void make_room(int listener, int error);
    void deny(FileDescriptor connection, Denial denial);
    void log(const std::string& reason);

    const Admission admission_;
    Handlers handlers_;
    std::string name_;
    std::vector<FileDescriptor> listeners_;
    std::atomic<bool> stopping_ = false;
    // The next three are the thread's.
    std::deque<DeniedConnection> denied_;
    /// Given up to tell a client that there are no others.
    FileDescriptor spare_;
    std::set<std::string> logged_;
    std::thread thread_;
};

}  // namespace softdpu::orchestrator
