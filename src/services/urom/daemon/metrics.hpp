// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "services/urom/counters.hpp"
#include "services/urom/daemon/http_server.hpp"
#include "services/urom/daemon/options.hpp"

namespace softdpu::urom {

/// Serves the counters in Prometheus's text format, if --metrics asks for that.
class MetricsServer {
public:
    /// The counters of each user. The empty name stands for series without a `user` label.
    using Readings = std::map<std::string, ServiceCounters>;

    /// Throws Error.
    MetricsServer(const UromDaemonOptions& options, std::function<Readings()> read);

    /// HOST:PORT, or empty if it is off.
    const std::string& address() const { return address_; }
    void step() {
        if (server_) server_->step();
    }
    void arm(EventWait& wait) {
        if (server_) server_->arm(wait);
    }

private:
    std::string address_;
    std::unique_ptr<HttpServer> server_;
};

}  // namespace softdpu::urom
