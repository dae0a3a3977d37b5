// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>

#include "common.grpc.pb.h"
#include "runtime/base/mutex.hpp"
#include "services/orchestrator/daemon/config.hpp"
#include "services/orchestrator/daemon/relay.hpp"
#include "services/orchestrator/daemon/supervised_process.hpp"
#include "services/orchestrator/server/timeout.hpp"

namespace softdpu::orchestrator {

struct DaemonOptions {
    std::chrono::milliseconds start_timeout{};
    /// The wait after the destroy call, and again after SIGTERM.
    std::chrono::milliseconds stop_timeout{};
    bool debug = false;
};

/// One run of a program: its start, its first health check and its stop. Thread-safe.
class ProgramInstance {
public:
    /// Starts the program. Throws Error.
    ProgramInstance(const ProgramConfig& program, std::vector<std::string> words, const HostPort& at,
                    const AdmissionPolicy& admission, const DaemonOptions& options);

    /// Waits for the health check. On failure, stops the program and throws Error.
    void await_health(const std::function<bool()>& cancelled);
    /// Returns a warning if the program needed a signal, or else an empty string. Throws Error if it survives SIGKILL.
    std::string stop();

    bool is_stopping() const { return stopping_; }
    bool is_healthy() const { return healthy_; }
    /// How the program ended, with its last lines of output.
    std::string exit_report() const;
    SupervisedProcess& process() { return *process_; }

    const std::string name;
    const std::vector<std::string> arguments;
    const HostPort address;
    const std::string uid;

private:
    /// How the daemon reaches the program.
    struct ProgramChannel {
        enum Kind { kSocket, kInnerPort, kOwnPort };
        Kind kind;
        std::shared_ptr<grpc::Channel> channel;
    };

    void reserve_inner_port();
    std::optional<ProgramChannel> find_channel();
    /// Returns why the check failed, or an empty string. Throws Error if the program must not go on.
    std::string check_health(const ProgramChannel& program, SlicedTimeout& timeout,
                             const std::function<bool()>& cancelled);
    /// Returns true if the program became healthy, and false if it ended. Throws Error if it must be stopped.
    bool poll_health(const std::function<bool()>& cancelled);
    std::string description() const { return name + " at " + uid; }

    const DaemonOptions& options_;
    const AdmissionPolicy admission_;
    const bool unguarded_;
    /// The port to which the guard moves a program that does not use libsoftdpu_grpc, or 0.
    uint16_t inner_port_ = 0;
    std::atomic<bool> healthy_ = false;
    std::atomic<bool> stopping_ = false;
    Mutex channel_mutex_;
    FileDescriptor socket_ SOFTDPU_GUARDED_BY(channel_mutex_);
    FileDescriptor inner_reservation_ SOFTDPU_GUARDED_BY(channel_mutex_);
    std::unique_ptr<Relay> relay_ SOFTDPU_GUARDED_BY(channel_mutex_);
    bool port_was_open_ SOFTDPU_GUARDED_BY(channel_mutex_) = false;
    bool ended_ SOFTDPU_GUARDED_BY(channel_mutex_) = false;
    std::shared_ptr<grpc::Channel> channel_ SOFTDPU_GUARDED_BY(channel_mutex_);
    std::optional<SupervisedProcess> process_;  ///< Last, since its thread uses the other members.
};

}  // namespace softdpu::orchestrator
