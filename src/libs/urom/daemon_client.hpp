// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch.h>
#include <doca_ctx.h>

#include <deque>
#include <vector>

#include "libs/urom/protocol/message.hpp"
#include "runtime/device/device.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::urom {

/// The parameters that a service context and the daemon agreed on when they paired.
struct ServiceParams {
    Device* device = nullptr;
    /// Authenticates this host on its other connections, for as long as it stays paired.
    std::string ticket;
    size_t max_message = 0;
    uint64_t queue_depth = 0;
    uint64_t cpu_count = 0;
    std::vector<doca_urom_service_plugin_info> plugins;
};

/// The Comch client that pairs with the daemon. It has its own progress engine, so that `open` can block.
class DaemonClient {
public:
    /// Long, because the daemon may have to probe new plugins before it replies.
    static constexpr std::chrono::seconds kReplyTimeout{20};
    /// For a daemon that is seen to be suspended.
    static constexpr std::chrono::seconds kSuspendedTimeout{5};

    DaemonClient() = default;
    DaemonClient(const DaemonClient&) = delete;
    DaemonClient& operator=(const DaemonClient&) = delete;
    ~DaemonClient();

    /// Connects and pairs. For a limit of 0, the daemon chooses the value.
    Status open(Device& device, uint32_t max_workers, size_t max_message, ServiceParams& params);

    Status send(std::string_view message);
    std::optional<std::string> take();
    bool lost() const;

    /// Makes `fd` readable at the next event.
    void arm();
    int fd() const { return fd_; }

private:
    Status connect(Device& device);
    Status await_connection();
    Status read_params(ServiceParams& params);
    doca_ctx_states state() const;
    /// Makes progress, or sleeps until an event. Returns false once the deadline has passed.
    bool wait();

    link::Socket shared_claim_;
    doca_pe* engine_ = nullptr;
    doca_comch_client* client_ = nullptr;
    int fd_ = -1;
    bool armed_ = false;
    RunClock::time_point deadline_;
    std::deque<std::string> inbox_;
};

}  // namespace softdpu::urom
