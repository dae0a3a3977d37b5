// SPDX-License-Identifier: Apache-2.0
#include "openmp/host/mapping.hpp"

namespace softdpu::openmp {

Mapping* MappingTable::find(uintptr_t begin, size_t size) {
    const auto found = by_end_.upper_bound(begin);
    if (found == by_end_.end()) return nullptr;
    Mapping& mapping = found->second;
    return mapping.begin <= begin || mapping.begin - begin < size ? &mapping : nullptr;
}

}  // namespace softdpu::openmp
