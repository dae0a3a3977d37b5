// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>

#include "libs/urom/protocol/domain_table.hpp"

namespace softdpu::urom {

/// The domains that this process's plugins can query. A singleton, because the lookup calls carry no pointer to it.
class DomainRegistry {
public:
    static DomainRegistry& instance();
    /// The lookup functions. The context passed to them must be a LoadedPlugin.
    static urom_domain_lookups_iface lookups();

    /// `key` identifies the domain to `remove`. Throws an Error for a malformed table.
    void add(const void* key, std::string ticket, std::string_view table);
    void remove(const void* key);
    size_t size() const { return domains_.size(); }

    /// If not null, `find` searches only the domains of the host with this ticket.
    const std::string* current_ticket = nullptr;
    const DomainTable::WorkerEntry* find(uint64_t id) const;

private:
    struct RegisteredDomain {
        RegisteredDomain(const void* name, std::string host, std::string_view bytes)
            : key(name), ticket(std::move(host)), table(bytes) {}
        const void* key;
        std::string ticket;
        DomainTable table;
    };

    std::list<RegisteredDomain> domains_;  // The newest is first.
};

}  // namespace softdpu::urom
