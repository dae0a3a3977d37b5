// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>
#include <map>

#include "libs/urom/protocol/connection.hpp"
#include "services/urom/log_limit.hpp"
#include "services/urom/worker/command_meter.hpp"

namespace softdpu::urom {

/// Carries commands from hosts to plugins, and notifications back.
class CommandDispatcher {
public:
    CommandDispatcher(uint64_t worker_id, std::list<LoadedPlugin>& plugins, std::unique_ptr<link::Listener> listener,
                      CommandMeter& meter);

    /// Polls all connections and plugins once. Returns whether anything happened.
    bool step();
    link::Poller& poller() { return poller_; }
    uint64_t hosts() const { return hosts_; }

private:
    struct PendingCommand {
        uint64_t context = 0;  ///< 0 once the command has its answer.
        const LoadedPlugin* plugin = nullptr;
        CommandMeter::Measurement measurement;
    };

    struct HostClient {
        enum class Role : uint8_t { kNew, kCommands, kJoining, kDomain, kLeft };

        HostClient(uint64_t number, std::unique_ptr<link::Channel> channel, link::Poller& poller)
            : id(number), connection(std::move(channel), poller, this) {}

        bool is_pending(uint64_t context) const {
            return context != 0 && context % kMaxSlots < pending.size() &&
                   pending[context % kMaxSlots].context == context;
        }

        uint64_t id;
        MessageConnection connection;
        Role role = Role::kNew;
        std::string ticket;
        size_t max_message = 0;
        std::vector<PendingCommand> pending;  ///< By slot.
        std::string table;
    };

    bool accept();
    bool serve(HostClient& client);
    void handle(HostClient& client, MessageReader message);
    void join(HostClient& client);
    void disconnect(HostClient& client);
    void drop_stopped_domains(const std::string& ticket);

    void run_command(HostClient& client, MessageReader& command);
    bool progress_plugin(LoadedPlugin& plugin);
    void forward(LoadedPlugin& plugin, urom_worker_notif_desc& notification);
    void report_stray(const LoadedPlugin& plugin, const urom_worker_notif_desc& notification);
    void cut_fabric();
    /// Does nothing if the command has its answer. `how` words a failure for the log.
    void complete(HostClient& client, const NotificationHead& head, link::Bytes body = {},
                  std::string_view how = "failed");

    uint64_t worker_id_;
    std::list<LoadedPlugin>& plugins_;
    link::Poller poller_;
    std::unique_ptr<link::Listener> listener_;
    std::map<uint64_t, HostClient> clients_;
    std::vector<HostClient*> domain_clients_;
    uint64_t last_client_id_ = 0;
    uint64_t hosts_ = 0;
    CommandMeter& meter_;
    bool fabric_is_down_ = false;
    bool fabric_fault_struck_ = false;
    LogLimit failures_{"failed commands"};
    LogLimit strays_{"stray notifications"};
    std::unique_ptr<uint8_t[]> packed_;
};

}  // namespace softdpu::urom
