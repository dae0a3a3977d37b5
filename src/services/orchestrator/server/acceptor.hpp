// SPDX-License-Identifier: Apache-2.0
// Listens on an address, and passes on the connections that the policy admits. gRPC's own listener cannot identify a
// peer, takes 0.0.0.0 for IPv6 too, and stops for good when descriptors run out.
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
        /// Takes an admitted connection, which is non-blocking.
        std::function<void(int listener, FileDescriptor connection)> serve;
        /// Takes each distinct reason for a denial, once.
        std::function<void(const std::string&)> log;
    };

    explicit Acceptor(AdmissionPolicy admission) : admission_(std::move(admission)) {}
    ~Acceptor() { stop(); }

    /// A port of 0 becomes the one that the kernel chose. Connections wait until `start`. Returns 0 or an errno value.
    int listen(HostPort& address);
    void start(Handlers handlers);
    /// Frees the port, also if a forked child has the sockets.
    void stop();
    /// For a forked child, which has no thread to stop and must not destroy the object.
    void close_inherited() { listeners_.clear(); }

private:
    void run();
    void accept_from(int listener);
    void handle_accept_error(int listener, int error);
    void deny(FileDescriptor connection, Denial denial);
    void log(const std::string& reason);

    const AdmissionPolicy admission_;
    Handlers handlers_;
    std::string name_;
    std::vector<FileDescriptor> listeners_;
    std::atomic<bool> stopping_ = false;
    // Only the acceptor's thread uses the next three.
    std::deque<DeniedConnection> denied_;
    /// Closed when descriptors run out, so that a client can still be accepted and told why it is refused.
    FileDescriptor spare_;
    std::set<std::string> logged_;
    std::thread thread_;
};

}  // namespace softdpu::orchestrator
