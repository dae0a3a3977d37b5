// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>

#include "libs/urom/protocol/roster.hpp"

namespace softdpu::urom {

/// The domains that this process's plugins can look into. The lookups have no argument to find it by, so there is one.
class Domains {
public:
    static Domains& instance();
    /// For plugins' contexts, which must be Plugin objects.
    static urom_domain_lookups_iface lookups();

    /// `key` is the caller's name for the domain. Throws an Error for a malformed roster.
    void add(const void* key, std::string ticket, std::string_view roster);
    void remove(const void* key);
    size_t size() const { return domains_.size(); }

    /// If not null, only the domains of the host with this ticket count.
    const std::string* asker = nullptr;
    const Roster::Member* find(uint64_t id) const;

private:
    struct Known {
        Known(const void* name, std::string host, std::string_view bytes)
            : key(name), ticket(std::move(host)), roster(bytes) {}
        const void* key;
        std::string ticket;
        Roster roster;
    };

    std::list<Known> domains_;  // The newest is first.
};

}  // namespace softdpu::urom
