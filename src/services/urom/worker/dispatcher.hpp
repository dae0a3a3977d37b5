// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>
#include <map>

#include "libs/urom/protocol/connection.hpp"
#include "runtime/base/log.hpp"
#include "services/urom/worker/loaded_plugin.hpp"

namespace softdpu::urom {

/// Carries commands from hosts to plugins, and notifications back.
class CommandDispatcher {
public:
    struct DispatchCounters {
        uint64_t hosts = 0;
        uint64_t commands = 0;
        uint64_t completed = 0;
        uint64_t failed = 0;
        uint64_t queued = 0;  ///< Commands that a plugin has not answered yet.
        bool operator==(const DispatchCounters&) const = default;
    };

    CommandDispatcher(std::list<LoadedPlugin>& plugins, std::unique_ptr<link::Listener> listener);

    /// Polls all connections and plugins once. Returns whether anything happened.
    bool step();
    link::Poller& poller() { return poller_; }
    const DispatchCounters& counters() const { return counters_; }

private:
    struct HostClient {
        enum class Role : uint8_t { kNew, kCommands, kJoining, kDomain, kLeft };

        HostClient(uint64_t number, std::unique_ptr<link::Channel> channel, link::Poller& poller)
            : id(number), connection(std::move(channel), poller, this) {}

        bool is_pending(uint64_t context) const {
            return context != 0 && context % kMaxSlots < pending.size() && pending[context % kMaxSlots] == context;
        }

        uint64_t id;
        MessageConnection connection;
        Role role = Role::kNew;
        std::string ticket;
        size_t max_message = 0;
        /// By slot, the context of the command that has no answer yet, or 0.
        std::vector<uint64_t> pending;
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
    void complete(HostClient& client, const NotificationHead& head, link::Bytes body = {});

    std::list<LoadedPlugin>& plugins_;
    link::Poller poller_;
    std::unique_ptr<link::Listener> listener_;
    std::map<uint64_t, HostClient> clients_;
    std::vector<HostClient*> domain_clients_;
    uint64_t last_client_id_ = 0;
    DispatchCounters counters_;
    FailOnce stray_;
    std::unique_ptr<uint8_t[]> packed_;
};

}  // namespace softdpu::urom
