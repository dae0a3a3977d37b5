// SPDX-License-Identifier: Apache-2.0
// Lowers DOCA's descriptions of meters, RSS and other resources.
#pragma once

#include <doca_flow.h>

#include "libs/flow/action/resource.hpp"

namespace softdpu::flow {

/// Refuses unknown types. DOCA's two enums of resources have the same order.
Status lower_resource_type(uint32_t type, ResourceKind& kind);

Status configure_meter(MeterResource& meter, const doca_flow_resource_meter_cfg& config);
Status configure_rss(RssResource& rss, const doca_flow_resource_rss_cfg& config, const ResourcePool& pool);
Status configure_shared(ResourcePool& pool, ResourceKind kind, uint32_t id,
                        const doca_flow_shared_resource_cfg& config);

inline void fill_query(Count count, doca_flow_resource_query& result) { result.counter = {count.bytes, count.packets}; }

}  // namespace softdpu::flow
