// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rule/resource.hpp"

#include "runtime/base/log.hpp"

namespace softdpu::flow {
namespace {

constexpr const char* kResourceNames[] = {"meter", "counter", "RSS", "PSP", "encap", "decap", "IPsec SA"};

}  // namespace

Status FlowResource::set_meter(const doca_flow_resource_meter_cfg& config) {
    auto made = std::make_unique<Meter>();
    SOFTDPU_TRY(made->configure(config));
    meter.replace(made.release());
    for (auto& bucket : buckets.full_at) bucket = 0;
    return DOCA_SUCCESS;
}

Status FlowResource::set_rss(const doca_flow_resource_rss_cfg& config, const RssKey& key) {
    auto made = std::make_unique<Rss>();
    SOFTDPU_TRY(made->configure(config, key));
    rss.replace(made.release());
    return DOCA_SUCCESS;
}

Status ResourcePool::check_type(uint32_t type) {
    if (type >= kTypes)
        return fail(DOCA_ERROR_INVALID_VALUE, "the resource type is {}, which DOCA does not define", type);
    if (type != DOCA_FLOW_SHARED_RESOURCE_PSP && type != DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_SUPPORTED, "softdpu has no {} resources", kResourceNames[type]);
}

void ResourcePool::reset(const Counts& allowed, const Counts* ids, const RssKey& key) {
    *this = {};
    allowed_ = allowed;
    key_ = key;
    program_picks_ = ids != nullptr;
    if (program_picks_) ids_ = *ids;
}

Status ResourcePool::take(Type type) {
    if (taken_[type] < allowed_[type]) return ++taken_[type], DOCA_SUCCESS;
    return fail(
        DOCA_ERROR_NO_MEMORY, "all {} {}s are in use; see {}", allowed_[type], kResourceNames[type],
        program_picks_ ? "doca_flow_cfg_set_nr_counters and _nr_meters" : "doca_flow_port_cfg_set_nr_resources");
}

Status ResourcePool::get_id(Type type, uint32_t& id) {
    if (taken_[type] >= allowed_[type]) {
        return fail(DOCA_ERROR_EMPTY,
                    "all of the port's {} {} resources are in use; see doca_flow_port_cfg_set_nr_resources",
                    allowed_[type], kResourceNames[type]);
    }
    while (next_id_[type] == UINT32_MAX || shared_[type].contains(next_id_[type])) ++next_id_[type];
    id = next_id_[type]++;
    shared_[type][id] = std::make_shared<FlowResource>();
    ++taken_[type];
    return DOCA_SUCCESS;
}

Status ResourcePool::put_id(Type type, uint32_t id) {
    std::shared_ptr<FlowResource> resource;
    SOFTDPU_TRY(find_slot(type, id, resource));
    retired().drain();
    if (resource.use_count() > 2)
        return fail(DOCA_ERROR_IN_USE, "a pipe or an entry still uses the shared {} {}", kResourceNames[type], id);
    shared_[type].erase(id);
    give_back(type);
    return DOCA_SUCCESS;
}

Status ResourcePool::find_slot(Type type, uint32_t id, std::shared_ptr<FlowResource>& resource) {
    if (id < ids_[type] && !shared_[type].contains(id)) shared_[type][id] = std::make_shared<FlowResource>();
    const auto found = shared_[type].find(id);
    if (found == shared_[type].end()) {
        return fail(DOCA_ERROR_INVALID_VALUE, "there is no shared {} {}; see {}", kResourceNames[type], id,
                    program_picks_ ? "doca_flow_cfg_set_nr_shared_resource" : "doca_flow_port_shared_resource_get");
    }
    resource = found->second;
    return DOCA_SUCCESS;
}

Status ResourcePool::find(Type type, uint32_t id, std::shared_ptr<FlowResource>& resource) {
    SOFTDPU_TRY(find_slot(type, id, resource));
    if (resource->configured || type == DOCA_FLOW_SHARED_RESOURCE_COUNTER) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the shared {} {} is not configured", kResourceNames[type], id);
}

Status ResourcePool::configure(Type type, uint32_t id, const doca_flow_shared_resource_cfg& config) {
    std::shared_ptr<FlowResource> resource;
    SOFTDPU_TRY(find_slot(type, id, resource));
    std::string changeable;
    if (type == DOCA_FLOW_SHARED_RESOURCE_METER) SOFTDPU_TRY(resource->set_meter(config.meter_cfg));
    if (type == DOCA_FLOW_SHARED_RESOURCE_RSS) SOFTDPU_TRY(resource->set_rss(config.rss_cfg, key_));
    if (type == DOCA_FLOW_SHARED_RESOURCE_ENCAP) SOFTDPU_TRY(resource->set_encap_header(config.encap_cfg, changeable));
    if (type == DOCA_FLOW_SHARED_RESOURCE_DECAP) SOFTDPU_TRY(resource->set_encap_header(config.decap_cfg, changeable));
    resource->configured = true;
    return DOCA_SUCCESS;
}

Status ResourcePool::query(Type type, std::span<const uint32_t> ids, doca_flow_resource_query* results) {
    if (type != DOCA_FLOW_SHARED_RESOURCE_COUNTER) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "a shared {} has nothing to query", kResourceNames[type]);
    }
    for (const uint32_t id : ids) {
        std::shared_ptr<FlowResource> resource;
        SOFTDPU_TRY(find(type, id, resource));
        resource->counter.query(*results++);
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
