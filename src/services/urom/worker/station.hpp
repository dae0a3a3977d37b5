// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>
#include <map>

#include "libs/urom/protocol/line.hpp"
#include "runtime/base/log.hpp"
#include "services/urom/worker/plugin.hpp"

namespace softdpu::urom {

/// Carries commands from hosts to plugins, and notifications back.
class Station {
public:
    struct Counters {
        uint64_t hosts = 0;
        uint64_t commands = 0;
        uint64_t completed = 0;
        uint64_t failed = 0;
        uint64_t queued = 0;  ///< With a plugin now.
        bool operator==(const Counters&) const = default;
    };

    Station(std::list<Plugin>& plugins, std::unique_ptr<link::Listener> listener);

    /// One round of all the lines and plugins. Returns whether anything happened.
    bool step();
    link::Poller& poller() { return poller_; }
    const Counters& counters() const { return counters_; }

private:
    struct Guest {
        enum class Role : uint8_t { kNew, kCommands, kJoining, kDomain, kLeft };

        Guest(uint64_t number, std::unique_ptr<link::Channel> channel, link::Poller& poller)
            : id(number), line(std::move(channel), poller, this) {}

        bool awaits(uint64_t context) const {
            return context != 0 && context % kMaxSlots < unanswered.size() &&
                   unanswered[context % kMaxSlots] == context;
        }

        uint64_t id;
        Line line;
        Role role = Role::kNew;
        std::string ticket;
        size_t max_message = 0;
        /// By slot, the context of the command that has no answer yet, or 0.
        std::vector<uint64_t> unanswered;
        std::string roster;
    };

    bool accept();
    bool serve(Guest& guest);
    void handle(Guest& guest, MessageReader message);
    void join(Guest& guest);
    void dismiss(Guest& guest);
    void notice_departures(const std::string& ticket);

    void run_command(Guest& guest, MessageReader& command);
    bool collect(Plugin& plugin);
    void forward(Plugin& plugin, urom_worker_notif_desc& notification);
    void answer(Guest& guest, const NotificationHead& head, link::Bytes body = {});

    std::list<Plugin>& plugins_;
    link::Poller poller_;
    std::unique_ptr<link::Listener> listener_;
    std::map<uint64_t, Guest> guests_;
    std::vector<Guest*> domain_guests_;
    uint64_t arrivals_ = 0;
    Counters counters_;
    FailOnce stray_;
    std::unique_ptr<uint8_t[]> packed_;
};

}  // namespace softdpu::urom
