// SPDX-License-Identifier: Apache-2.0
// Ways to send 64 bytes to another process and back. Both ends poll.
#pragma once

#include <doca_comch.h>
#include <doca_pe.h>

#include <array>
#include <optional>
#include <string>

namespace softdpu::bench {

inline constexpr uint32_t kMessageSize = 64;

/// Two connected sockets, made before the fork.
class SocketPair {
public:
    static SocketPair local();
    static SocketPair tcp();

    void ping(size_t count) const;
    void echo(size_t count) const;

private:
    std::array<int, 2> ends_{};
};

// These two last until their process ends.

class EchoServer {
public:
    EchoServer();

    void progress() const { doca_pe_progress(engine_); }
    void echo(size_t count);
    /// The share of a CPU that the process uses in a second of waiting on the notification handle.
    double cpu_while_waiting() const;

private:
    doca_pe* engine_ = nullptr;
    size_t echoed_ = 0;
    size_t expected_ = 0;
};

/// Has a progress engine of its own, as it would in a process of its own.
class PingClient {
public:
    PingClient();

    void ping(size_t count);

private:
    doca_pe* engine_ = nullptr;
    doca_comch_client* client_ = nullptr;
    doca_comch_connection* connection_ = nullptr;
    bool answered_ = false;
};

/// Seconds per round trip of `ucx_perftest -t tag_lat`, over `transports` or else UCX's choice. Nothing if it cannot
/// run.
std::optional<double> ucx_perftest(const char* transports);

}  // namespace softdpu::bench
