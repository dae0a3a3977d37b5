// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "services/openmp/host/abi.hpp"

namespace softdpu::openmp {

inline uintptr_t pointer_at(uintptr_t address) {
    uintptr_t value = 0;
    std::memcpy(&value, reinterpret_cast<void*>(address), sizeof(value));
    return value;
}

/// One list item of a construct, after user-defined mappers have been applied.
struct MapItem {
    uintptr_t base;
    uintptr_t begin;
    size_t size;
    uint64_t type;
    const char* name;
    /// The index in the construct's own list, or -1 for what a mapper added.
    int32_t position;
    /// An item with a mapper maps nothing itself. It only looks up the mapping that the mapper's items made.
    bool has_mapper;

    bool is(uint64_t flags) const { return (type & flags) != 0; }
    bool is_member() const { return type >> kMemberShift != 0; }
    bool maps() const { return !has_mapper && !is(kLiteral | kPrivate | kAttach); }
    /// The name, size and address, for a message.
    std::string describe() const;
};

/// Returns the list's items, with its mappers applied.
std::vector<MapItem> flatten(const MapList& list);

/// What a mapper function fills, through __tgt_push_mapper_component.
struct MapperOutput {
    std::vector<MapItem>& items;
    size_t first;
};

/// The `index`th field of clang's ";a;b;c;;".
std::string location_field(const char* text, size_t index);

/// "file:line: ", or nothing if the program does not say.
std::string location_prefix(const SourceLocation* location);

}  // namespace softdpu::openmp
