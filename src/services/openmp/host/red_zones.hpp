// SPDX-License-Identifier: Apache-2.0
// The rule map-overrun: known bytes on both sides of a mapping's storage, which only a wrong region changes.
#pragma once

#include "services/openmp/host/items.hpp"
#include "services/openmp/host/mapping.hpp"

namespace softdpu::openmp {

/// The size of each zone for an item; 0 unless the rule is checked. It keeps the storage as aligned as it would be.
size_t red_zone_size(size_t item_size);

void paint_red_zones(HostLane& lane, const Mapping& mapping);

/// Reports any damage, and paints over it.
void inspect_red_zones(HostLane& lane, const Mapping& mapping, const Item& item, const SourceLocation* place);

}  // namespace softdpu::openmp
