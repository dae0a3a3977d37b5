// SPDX-License-Identifier: Apache-2.0
// Turns the list of a `target update` into contiguous runs.
#pragma once

#include <span>

#include "services/openmp/host/items.hpp"

namespace softdpu::openmp {

/// `softdpu cc` makes a directive of each run of a strided section. This holds such a directive's items back and gives
/// false, or else puts the runs that this thread has held back in front of `items`.
bool gather_runs(std::vector<Item>& items);

/// For a program that stock clang compiled: the dimensions of a kNonContiguous item, outermost first, or none for
/// another item. Throws a Failure where clang is seen to have dropped part of the section.
std::span<const Dimension> dimensions_of(const Item& item);

}  // namespace softdpu::openmp
