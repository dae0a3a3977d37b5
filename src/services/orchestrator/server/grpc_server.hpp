// SPDX-License-Identifier: Apache-2.0
// The gRPC server of the daemon's listeners and of managed programs.
#pragma once

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <future>
#include <memory>
#include <span>

#include "runtime/base/status.hpp"
#include "services/orchestrator/server/acceptor.hpp"

namespace softdpu::orchestrator {

inline constexpr int kMaxRequestSize = 1 << 20;
/// For each server. Further calls get RESOURCE_EXHAUSTED.
inline constexpr int kMaxConcurrentCalls = 512;

/// A program that serves TLS would refuse its daemon, which has no client certificate. The program therefore also
/// serves a socket that it inherits as kDaemonSocketFd. This variable holds the socket's inode number, as a check.
inline constexpr const char* kDaemonSocketVariable = "SOFTDPU_GRPC_DAEMON_SOCKET";
inline constexpr int kDaemonSocketFd = 4;

/// A trailer of libsoftdpu_grpc's health replies. It tells the daemon that the program checks its own peers.
inline constexpr const char* kGuardedTrailer = "softdpu-guarded";

class GrpcServer {
public:
    explicit GrpcServer(const AdmissionPolicy& admission) : tls_(admission.tls), acceptor_(admission) {}
    /// Waits for the handlers that still run.
    ~GrpcServer();

    /// Also serves gRPC's health and reflection. A port of 0 in `address` becomes the one that the kernel chose. `log`
    /// gets the reason when a client is denied.
    softdpu::Status start(HostPort& address, std::span<grpc::Service* const> services,
                          std::function<void(const std::string&)> log);
    /// Serves a connection in plaintext, whoever its peer is.
    void adopt(int socket);
    /// Frees the port, gives the calls in progress a second, and cancels them. Returns false if a handler still runs.
    bool stop();
    /// For a forked child, which must not destroy the object.
    void close_inherited() { acceptor_.close_inherited(); }

private:
    const TlsFiles tls_;
    std::unique_ptr<grpc::Server> server_;
    std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> external_acceptor_;
    Acceptor acceptor_;
    std::future<void> shutdown_;
};

}  // namespace softdpu::orchestrator
