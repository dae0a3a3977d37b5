// SPDX-License-Identifier: Apache-2.0
// LIBOMPTARGET_INFO. The bits, the prefix of a line and the names of its fields are those that users of LLVM's runtime
// know. Each function prints only if its bit is set.
#pragma once

#include <atomic>
#include <span>

#include "services/openmp/host/diag/events.hpp"
#include "services/openmp/host/diag/names.hpp"
#include "services/openmp/host/items.hpp"
#include "services/openmp/host/mapping.hpp"

namespace softdpu::openmp::info {

extern constinit std::atomic<uint32_t> flags;

/// Reads the variable, unless the program has set the flags itself. Throws Error for a bad value.
void read_environment();
void set_flags(uint32_t value);

void print_items(ConstructKind kind, const ConstructPlace& place, std::span<const MapItem> items);
void print_created(const MapEntry& mapping, uintptr_t base);
void print_found(const MapEntry& mapping, const MapItem& item, CountChange change);
void print_absent(const MapItem& item);
void print_removed(const MapEntry& mapping);
void print_copy(const DataCopy& copy);
void print_launch(std::string_view kernel, const ConstructPlace& place);
void print_table(const MappingTable& mappings, const ConstructPlace& place);

}  // namespace softdpu::openmp::info
