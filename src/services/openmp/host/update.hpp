// SPDX-License-Identifier: Apache-2.0
// Turns the list of a `target update` into contiguous runs.
#pragma once

#include <span>

#include "services/openmp/host/items.hpp"

namespace softdpu::openmp {

/// `softdpu cc` makes one directive for each run of a strided section. For all but the last, this saves the items and
/// returns false. Otherwise it puts the items that this thread has saved in front of `items`, and returns true.
bool gather_runs(std::vector<MapItem>& items);

/// For a program that stock clang compiled: the dimensions of a kNonContiguous item, outermost first, or none for
/// another item. Throws Error where clang is seen to have dropped part of the section.
std::span<const Dimension> dimensions_of(const MapItem& item);

}  // namespace softdpu::openmp
