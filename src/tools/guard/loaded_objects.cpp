// SPDX-License-Identifier: Apache-2.0
#include "tools/guard/loaded_objects.hpp"

#include <link.h>

#include <bit>
#include <cerrno>
#include <span>

namespace softdpu::tool {
namespace {

void read_names(const ElfW(Dyn) * tags, ElfW(Addr) base, LoadedObject& object) {
    ElfW(Addr) strings = 0;
    for (const auto* tag = tags; tag->d_tag != DT_NULL; ++tag) {
        if (tag->d_tag == DT_STRTAB) strings = tag->d_un.d_ptr;
    }
    if (strings < base) strings += base;  // The loader relocates only a dynamic section that is writable.
    for (const auto* tag = tags; tag->d_tag != DT_NULL; ++tag) {
        const auto* text = std::bit_cast<const char*>(strings + tag->d_un.d_val);
        if (tag->d_tag == DT_SONAME) object.name = text;
        if (tag->d_tag == DT_NEEDED) object.needed.emplace_back(text);
    }
}

int add_object(dl_phdr_info* info, size_t /*size*/, void* list) {
    LoadedObject& object = static_cast<std::vector<LoadedObject>*>(list)->emplace_back();
    object.path = info->dlpi_name;
    object.name = object.path.empty() ? program_invocation_short_name : object.path.substr(object.path.rfind('/') + 1);
    for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
        if (segment.p_type == PT_DYNAMIC)
            read_names(std::bit_cast<const ElfW(Dyn)*>(info->dlpi_addr + segment.p_vaddr), info->dlpi_addr, object);
    }
    return 0;
}

}  // namespace

std::vector<LoadedObject> loaded_objects() {
    std::vector<LoadedObject> objects;
    ::dl_iterate_phdr(add_object, &objects);
    return objects;
}

uint64_t count_of_loads() {
    uint64_t count = 0;
    ::dl_iterate_phdr(
        [](dl_phdr_info* info, size_t /*size*/, void* to) {
            *static_cast<uint64_t*>(to) = info->dlpi_adds;
            return 1;
        },
        &count);
    return count;
}

}  // namespace softdpu::tool
