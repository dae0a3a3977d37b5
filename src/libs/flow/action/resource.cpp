// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/action/resource.hpp"

#include "runtime/base/log.hpp"

namespace softdpu::flow {
namespace {

Ref<RefCounted> make_resource(ResourceKind kind) {
    if (kind == kCounterResource) return Ref<RefCounted>(new CounterResource);
    if (kind == kMeterResource) return Ref<RefCounted>(new MeterResource);
    if (kind == kRssResource) return Ref<RefCounted>(new RssResource);
    if (kind == kPspResource) return Ref<RefCounted>(new PspResource);
    if (kind == kAssociationResource) return Ref<RefCounted>(new AssociationResource);
    return Ref<RefCounted>(new EncapResource);
}

bool is_configured(ResourceKind kind, const RefCounted& resource) {
    if (kind == kMeterResource) return static_cast<const MeterResource&>(resource).is_configured();
    if (kind == kRssResource) return static_cast<const RssResource&>(resource).is_configured();
    if (kind == kPspResource) return static_cast<const PspResource&>(resource).is_configured();
    if (kind == kAssociationResource) return static_cast<const AssociationResource&>(resource).is_configured();
    return kind == kCounterResource || static_cast<const EncapResource&>(resource).is_configured();
}

}  // namespace

const char* name_of(ResourceKind kind) {
    return std::array{"meter", "counter", "RSS", "PSP key", "encap", "decap", "IPsec SA"}[kind];
}

ResourcePool::ResourcePool(const Counts& allowed, const Counts* ids, const netdev::RssKey& key, size_t queues)
    : toeplitz(std::make_shared<netdev::Toeplitz>(key)), program_picks_(ids != nullptr) {
    for (size_t kind = 0; kind < kResourceKinds; ++kind) quotas_[kind].reset(allowed[kind], queues);
    if (program_picks_) ids_ = *ids;
}

Status ResourcePool::fail_used_up(ResourceKind kind) const {
    return fail(
        DOCA_ERROR_NO_MEMORY, "all {} {}s are in use; allow more with {}", quotas_[kind].limit(), name_of(kind),
        program_picks_ ? "doca_flow_cfg_set_nr_counters and _nr_meters" : "doca_flow_port_cfg_set_nr_resources");
}

Status ResourcePool::get_id(ResourceKind kind, uint32_t& id) {
    if (!quotas_[kind].take(0)) {
        return fail(DOCA_ERROR_EMPTY,
                    "all of the port's {} {} resources are in use; see doca_flow_port_cfg_set_nr_resources",
                    quotas_[kind].limit(), name_of(kind));
    }
    while (next_id_[kind] == UINT32_MAX || shared_[kind].contains(next_id_[kind])) ++next_id_[kind];
    id = next_id_[kind]++;
    shared_[kind][id] = make_resource(kind);
    return DOCA_SUCCESS;
}

Status ResourcePool::put_id(ResourceKind kind, uint32_t id) {
    RefCounted* resource = nullptr;
    SOFTDPU_TRY(find_slot(kind, id, resource));
    if (resource->references() > 1)
        return fail(DOCA_ERROR_IN_USE, "a pipe or an entry still uses the shared {} {}", name_of(kind), id);
    shared_[kind].erase(id);
    give_back(kind, 0);
    return DOCA_SUCCESS;
}

Status ResourcePool::find_slot(ResourceKind kind, uint32_t id, RefCounted*& resource) {
    {
        const std::shared_lock lock(mutex_);
        const auto found = shared_[kind].find(id);
        if (found != shared_[kind].end()) return resource = found->second.get(), DOCA_SUCCESS;
    }
    if (id >= ids_[kind]) {
        return fail(DOCA_ERROR_INVALID_VALUE, "there is no shared {} {}; see {}", name_of(kind), id,
                    program_picks_ ? "doca_flow_cfg_set_nr_shared_resource" : "doca_flow_port_shared_resource_get");
    }
    const std::unique_lock lock(mutex_);
    resource = shared_[kind].try_emplace(id, make_resource(kind)).first->second.get();
    return DOCA_SUCCESS;
}

Status ResourcePool::find(ResourceKind kind, uint32_t id, RefCounted*& resource) {
    SOFTDPU_TRY(find_slot(kind, id, resource));
    if (is_configured(kind, *resource)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the shared {} {} is not configured", name_of(kind), id);
}

}  // namespace softdpu::flow
