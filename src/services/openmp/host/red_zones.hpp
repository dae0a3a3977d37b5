// SPDX-License-Identifier: Apache-2.0
// The rule map-overrun: known bytes on both sides of a mapping's storage, which only a wrong region changes.
#pragma once

#include "services/openmp/host/items.hpp"
#include "services/openmp/host/mapping.hpp"

namespace softdpu::openmp {

/// The size of each zone for an item; 0 unless the rule is checked. It keeps the storage as aligned as it would be.
size_t red_zone_size(size_t item_size);

void fill_red_zones(CommandQueue& queue, const MapEntry& mapping);

/// Reports any damage, and restores the pattern.
void check_red_zones(CommandQueue& queue, const MapEntry& mapping, const MapItem& item, const SourceLocation* location);

}  // namespace softdpu::openmp
