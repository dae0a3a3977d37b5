// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch.h>
#include <doca_ctx.h>

#include <deque>
#include <vector>

#include "libs/urom/protocol/message.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/device/device.hpp"

namespace softdpu::urom {

/// What a service and the daemon agreed on.
struct Terms {
    Device* device = nullptr;
    /// Proves the pairing on other lines, for as long as it lasts.
    std::string ticket;
    size_t max_message = 0;
    uint64_t queue_depth = 0;
    uint64_t cpu_count = 0;
    std::vector<doca_urom_service_plugin_info> plugins;
};

/// A Comch connection to the daemon. It has a progress engine of its own, so that it can be made in one call.
class Pairing {
public:
    /// The daemon may first have to try new plugins.
    static constexpr std::chrono::seconds kPatience{20};

    Pairing() = default;
    Pairing(const Pairing&) = delete;
    Pairing& operator=(const Pairing&) = delete;
    ~Pairing();

    /// A limit of 0 leaves it to the daemon.
    Status open(Device& device, uint32_t max_workers, size_t max_message, Terms& terms);

    Status send(std::string message);
    std::optional<std::string> take();
    bool lost() const;

    /// Has news make `fd` readable.
    void arm();
    int fd() const { return fd_; }

private:
    Status connect(Device& device);
    Status read_terms(Terms& terms);
    doca_ctx_states state() const;
    /// False once the time is over.
    bool wait();

    doca_pe* engine_ = nullptr;
    doca_comch_client* client_ = nullptr;
    int fd_ = -1;
    bool armed_ = false;
    RunClock::time_point deadline_;
    std::deque<std::string> inbox_;
};

}  // namespace softdpu::urom
