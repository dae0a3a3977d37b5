// SPDX-License-Identifier: Apache-2.0
// A kernel reaches all members of a struct from one address, so those that a construct maps must share their storage.
// Clang should list a range that spans them, but its range can miss the members of a nested struct, and clang 19 gives
// none for a struct behind a pointer (`s.p->a, s.p->b`). Clang 22 leaves out the pointer itself in `s.n, s.p[0:n]`.
#pragma once

#include "services/openmp/host/items.hpp"

namespace softdpu::openmp {

/// The part of one struct that must be a single mapping.
struct StructSpan {
    MapItem range;
    bool has_members;
    /// It also holds pointers that clang left out. The construct may do without those.
    bool has_pointers;
};

/// Returns the spans that no single item covers, largest first.
std::vector<StructSpan> missing_spans(const std::vector<MapItem>& items);

/// Whether a kernel that takes these items can get to the target of `attach` only through the pointer that it names.
bool needs_pointer(const std::vector<MapItem>& items, const MapItem& attach);

}  // namespace softdpu::openmp
