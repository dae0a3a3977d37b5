// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch.h>
#include <doca_pe.h>

#include "services/urom/daemon/representors.hpp"
#include "services/urom/daemon/worker_manager.hpp"

namespace softdpu::urom {

/// The Comch servers that hosts pair with, one for each representor.
class PairingServer {
public:
    PairingServer(const UromDaemonOptions& options, PluginRegistry& registry, WorkerManager& manager)
        : options_(options), registry_(registry), manager_(manager) {}
    PairingServer(const PairingServer&) = delete;
    PairingServer& operator=(const PairingServer&) = delete;
    ~PairingServer();

    Status open(const std::vector<RepresentedFunction>& functions);
    void step();
    /// Returns a descriptor that becomes readable at the next event.
    int arm();
    /// Whether a server has stopped because its node has gone.
    bool lost() const;
    size_t hosts() const { return hosts_.size(); }
    std::string representor_names() const;

private:
    struct PairingPort {
        RepresentedFunction function;
        doca_comch_server* server = nullptr;
    };

    struct PairedHost {
        uint64_t number;
        uint64_t max_workers;
        uint64_t max_message;
        /// Empty until the kHelloReply is sent, which waits for the plugin scan.
        std::string ticket{};
    };

    static PairingServer& of(doca_comch_connection* connection);
    Status open_port(PairingPort& port);
    void handle(doca_comch_connection* connection, MessageReader request);
    void pair(doca_comch_connection* connection, MessageReader& hello);
    void send_hello_reply(doca_comch_connection* connection, PairedHost& host);
    void refuse(doca_comch_connection* connection, Status status, const std::string& reason);
    void drop(doca_comch_connection* connection, std::string_view reason);
    void unpair(doca_comch_connection* connection);
    void send(doca_comch_connection* connection, std::string_view message);

    const UromDaemonOptions& options_;
    PluginRegistry& registry_;
    WorkerManager& manager_;
    doca_pe* engine_ = nullptr;
    std::vector<PairingPort> ports_;
    int fd_ = -1;
    std::map<doca_comch_connection*, PairedHost> hosts_;
    uint64_t pairings_ = 0;
};

}  // namespace softdpu::urom
