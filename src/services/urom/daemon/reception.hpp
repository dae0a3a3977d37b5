// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comch.h>
#include <doca_pe.h>

#include "runtime/device/device.hpp"
#include "services/urom/daemon/crew.hpp"

namespace softdpu::urom {

/// The Comch server that hosts pair with.
class Reception {
public:
    Reception(const Options& options, Catalog& catalog, Crew& crew)
        : options_(options), catalog_(catalog), crew_(crew) {}
    Reception(const Reception&) = delete;
    Reception& operator=(const Reception&) = delete;
    ~Reception();

    Status open();
    void step();
    /// Gives the descriptor that news makes readable.
    int arm();
    /// True if the node that it listens on has gone.
    bool lost() const;
    size_t hosts() const { return hosts_.size(); }

private:
    struct Host {
        uint64_t number;
        uint64_t max_workers;
        uint64_t max_message;
        /// Empty until the host is welcomed, which waits for the catalog.
        std::string ticket{};
    };

    static Reception& of(doca_comch_connection* connection);
    Status open_devices();
    void handle(doca_comch_connection* connection, MessageReader request);
    void pair(doca_comch_connection* connection, MessageReader& hello);
    void welcome(doca_comch_connection* connection, Host& host);
    void drop(doca_comch_connection* connection, std::string_view reason);
    void unpair(doca_comch_connection* connection);
    void send(doca_comch_connection* connection, std::string message);

    const Options& options_;
    Catalog& catalog_;
    Crew& crew_;
    Device* device_ = nullptr;
    Representor* representor_ = nullptr;
    doca_pe* engine_ = nullptr;
    doca_comch_server* server_ = nullptr;
    int fd_ = -1;
    std::map<doca_comch_connection*, Host> hosts_;
    uint64_t pairings_ = 0;
};

}  // namespace softdpu::urom
