// SPDX-License-Identifier: Apache-2.0
#include "services/urom/worker/domains.hpp"

#include <algorithm>

#include "services/urom/worker/plugin.hpp"

namespace softdpu::urom {
namespace {

Status look_up_address(urom_worker_ctx* context, uint64_t id, void** address) {
    if (context == nullptr || address == nullptr) return DOCA_ERROR_INVALID_VALUE;
    const Roster::Member* member = Domains::instance().find(id);
    if (member == nullptr) return DOCA_ERROR_NOT_FOUND;
    const auto found = member->addresses->find(static_cast<Plugin*>(context)->name);
    if (found == member->addresses->end() || found->second.empty()) return DOCA_ERROR_NOT_FOUND;
    *address = found->second.data();
    return DOCA_SUCCESS;
}

Status look_up_segment(urom_worker_ctx* /*context*/, uint64_t id, uint64_t address, int* index) {
    if (index == nullptr) return DOCA_ERROR_INVALID_VALUE;
    const Roster::Member* member = Domains::instance().find(id);
    if (member == nullptr) return DOCA_ERROR_NOT_FOUND;
    const auto found = std::ranges::find_if(
        *member->segments, [&](const Segment& segment) { return address - segment.address < segment.length; });
    if (found == member->segments->end()) return DOCA_ERROR_NOT_FOUND;
    *index = static_cast<int>(found - member->segments->begin());
    return DOCA_SUCCESS;
}

template <std::string Segment::* kKey>
Status look_up_key(urom_worker_ctx* /*context*/, uint64_t id, int index, size_t* length, void** bytes) {
    if (length == nullptr || bytes == nullptr) return DOCA_ERROR_INVALID_VALUE;
    const Roster::Member* member = Domains::instance().find(id);
    if (member == nullptr || index < 0 || static_cast<size_t>(index) >= member->segments->size()) {
        return DOCA_ERROR_NOT_FOUND;
    }
    std::string& key = (*member->segments)[index].*kKey;
    *length = key.size();
    *bytes = key.data();
    return DOCA_SUCCESS;
}

}  // namespace

Domains& Domains::instance() {
    static Domains& domains = *new Domains;
    return domains;
}

urom_domain_lookups_iface Domains::lookups() {
    return {look_up_address, look_up_segment, look_up_key<&Segment::memh>, look_up_key<&Segment::mkey>};
}

void Domains::add(const void* key, std::string ticket, std::string_view roster) {
    domains_.emplace_front(key, std::move(ticket), roster);
}

void Domains::remove(const void* key) {
    domains_.remove_if([&](const Known& known) { return known.key == key; });
}

const Roster::Member* Domains::find(uint64_t id) const {
    for (const Known& known : domains_) {
        if (asker != nullptr && *asker != known.ticket) continue;
        if (const Roster::Member* member = known.roster.find(id)) return member;
    }
    return nullptr;
}

}  // namespace softdpu::urom
