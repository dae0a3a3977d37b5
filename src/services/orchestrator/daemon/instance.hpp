// SPDX-License-Identifier: Apache-2.0
// A program's life under the daemon: its start, its first health check and its stop. Thread-safe.
#pragma once

#include <atomic>

#include "common.grpc.pb.h"
#include "runtime/base/mutex.hpp"
#include "services/orchestrator/daemon/config.hpp"
#include "services/orchestrator/daemon/process.hpp"
#include "services/orchestrator/daemon/relay.hpp"
#include "services/orchestrator/server/patience.hpp"

namespace softdpu::orchestrator {

struct Options {
    std::chrono::milliseconds start_timeout{};
    /// For each of the destroy call and SIGTERM.
    std::chrono::milliseconds stop_timeout{};
    bool debug = false;
};

class Instance {
public:
    /// Starts it. Throws std::runtime_error.
    Instance(const Program& program, std::vector<std::string> words, const Address& at, const Admission& admission,
             const Options& options);

    /// Waits for the health check. Throws std::runtime_error, and then nothing is left running.
    void await_health(const std::function<bool()>& cancelled);
    /// Gives a remark if it had to be forced, and otherwise nothing. Throws std::runtime_error if it will not die.
    std::string stop();

    bool is_stopping() const { return stopping_; }
    bool is_healthy() const { return healthy_; }
    /// How it ended, with its last lines.
    std::string obituary() const;
    Process& process() { return *process_; }

    const std::string name;
    const std::vector<std::string> arguments;
    const Address address;
    const std::string uid;

private:
    /// How the daemon reaches the program.
    struct Route {
        enum Kind { kSocket, kInnerPort, kOwnPort };
        Kind kind;
        std::shared_ptr<grpc::Channel> channel;
    };

    void hold_inner_port();
    std::optional<Route> find_route();
    /// Gives what is wrong, or nothing. Throws std::runtime_error if the program must not go on.
    std::string check_health(const Route& route, Patience& patience, const std::function<bool()>& cancelled);
    /// True if it became healthy, and false if it ended. Throws std::runtime_error with the cause for ending it.
    bool watch_start(const std::function<bool()>& cancelled);
    std::string title() const { return name + " at " + uid; }

    const Options& options_;
    const Admission admission_;
    const bool unguarded_;
    /// Where the guard puts the port of a program that does not use our library, or 0.
    uint16_t inner_port_ = 0;
    std::atomic<bool> healthy_ = false;
    std::atomic<bool> stopping_ = false;
    Mutex channel_mutex_;
    FileDescriptor socket_ SOFTDPU_GUARDED_BY(channel_mutex_);
    FileDescriptor inner_hold_ SOFTDPU_GUARDED_BY(channel_mutex_);
    std::unique_ptr<Relay> relay_ SOFTDPU_GUARDED_BY(channel_mutex_);
    bool port_was_open_ SOFTDPU_GUARDED_BY(channel_mutex_) = false;
    bool ended_ SOFTDPU_GUARDED_BY(channel_mutex_) = false;
    std::shared_ptr<grpc::Channel> channel_ SOFTDPU_GUARDED_BY(channel_mutex_);
    std::optional<Process> process_;  ///< Last, since its thread uses the others.
};

}  // namespace softdpu::orchestrator
