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
struct Item {
    uintptr_t base;
    uintptr_t begin;
    size_t size;
    uint64_t type;
    const char* name;
    /// In the construct's own list, or -1 for what a mapper added.
    int32_t position;
    /// Such an item only finds the address that its mapper's items gave it.
    bool has_mapper;

    bool is(uint64_t flags) const { return (type & flags) != 0; }
    bool is_member() const { return type >> kMemberShift != 0; }
    bool maps() const { return !has_mapper && !is(kLiteral | kPrivate | kAttach); }
    /// For a message.
    std::string describe() const;
};

std::vector<Item> flatten(const MapList& list);

/// What a mapper function fills, through __tgt_push_mapper_component.
struct MapperOutput {
    std::vector<Item>& items;
    size_t first;
};

/// The `index`th field of clang's ";a;b;c;;".
std::string location_field(const char* text, size_t index);

/// "file:line: ", or nothing if the program does not say.
std::string prefix_for(const SourceLocation* place);

}  // namespace softdpu::openmp
