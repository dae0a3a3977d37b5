// SPDX-License-Identifier: Apache-2.0
#include "services/urom/worker/domain_registry.hpp"

#include <algorithm>

#include "services/urom/worker/loaded_plugin.hpp"

namespace softdpu::urom {
namespace {

Status look_up_address(urom_worker_ctx* context, uint64_t id, void** address) {
    if (context == nullptr || address == nullptr) return DOCA_ERROR_INVALID_VALUE;
    const DomainTable::WorkerEntry* member = DomainRegistry::instance().find(id);
    if (member == nullptr) return DOCA_ERROR_NOT_FOUND;
    const auto found = member->addresses->find(static_cast<LoadedPlugin*>(context)->name);
    if (found == member->addresses->end() || found->second.empty()) return DOCA_ERROR_NOT_FOUND;
    *address = found->second.data();
    return DOCA_SUCCESS;
}

Status look_up_segment(urom_worker_ctx* /*context*/, uint64_t id, uint64_t address, int* index) {
    if (index == nullptr) return DOCA_ERROR_INVALID_VALUE;
    const DomainTable::WorkerEntry* member = DomainRegistry::instance().find(id);
    if (member == nullptr) return DOCA_ERROR_NOT_FOUND;
    const auto found = std::ranges::find_if(
        *member->segments, [&](const DomainSegment& segment) { return address - segment.address < segment.length; });
    if (found == member->segments->end()) return DOCA_ERROR_NOT_FOUND;
    *index = static_cast<int>(found - member->segments->begin());
    return DOCA_SUCCESS;
}

template <std::string DomainSegment::* kKey>
Status look_up_key(urom_worker_ctx* /*context*/, uint64_t id, int index, size_t* length, void** bytes) {
    if (length == nullptr || bytes == nullptr) return DOCA_ERROR_INVALID_VALUE;
    const DomainTable::WorkerEntry* member = DomainRegistry::instance().find(id);
    if (member == nullptr || index < 0 || static_cast<size_t>(index) >= member->segments->size()) {
        return DOCA_ERROR_NOT_FOUND;
    }
    std::string& key = (*member->segments)[index].*kKey;
    *length = key.size();
    *bytes = key.data();
    return DOCA_SUCCESS;
}

}  // namespace

DomainRegistry& DomainRegistry::instance() {
    static DomainRegistry& domains = *new DomainRegistry;
    return domains;
}

urom_domain_lookups_iface DomainRegistry::lookups() {
    return {look_up_address, look_up_segment, look_up_key<&DomainSegment::memh>, look_up_key<&DomainSegment::mkey>};
}

void DomainRegistry::add(const void* key, std::string ticket, std::string_view table) {
    domains_.emplace_front(key, std::move(ticket), table);
}

void DomainRegistry::remove(const void* key) {
    domains_.remove_if([&](const RegisteredDomain& domain) { return domain.key == key; });
}

const DomainTable::WorkerEntry* DomainRegistry::find(uint64_t id) const {
    for (const RegisteredDomain& domain : domains_) {
        if (current_ticket != nullptr && *current_ticket != domain.ticket) continue;
        if (const DomainTable::WorkerEntry* member = domain.table.find(id)) return member;
    }
    return nullptr;
}

}  // namespace softdpu::urom
