// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/items.hpp"

#include <fmt/format.h>

#include "runtime/base/text.hpp"
#include "services/openmp/common/protocol.hpp"

namespace softdpu::openmp {

std::string location_field(const char* text, size_t index) {
    std::string_view rest = text != nullptr ? text : "";
    for (size_t i = 0; i <= index; ++i) rest.remove_prefix(std::min(rest.find(';') + 1, rest.size()));
    const std::string_view field = rest.substr(0, rest.find(';'));
    return std::string(field == "unknown" ? "" : field);
}

std::string location_prefix(const SourceLocation* location) {
    const std::string file = location != nullptr ? location_field(location->text, 0) : "";
    return file.empty() ? "" : fmt::format("{}:{}: ", file, location_field(location->text, 2));
}

std::string MapItem::describe() const {
    const std::string written = location_field(name, 0);
    return fmt::format("{}{} bytes at {:#x}", written.empty() ? "" : quote(written) + ", ", static_cast<int64_t>(size),
                       begin);
}

std::vector<MapItem> flatten(const MapList& list) {
    using Mapper = void (*)(void*, void*, void*, int64_t, int64_t, void*);
    std::vector<MapItem> items;
    items.reserve(list.count);
    for (int32_t i = 0; i < list.count; ++i) {
        void* name = list.names != nullptr ? list.names[i] : nullptr;
        MapItem item{reinterpret_cast<uintptr_t>(list.bases[i]),
                     reinterpret_cast<uintptr_t>(list.begins[i]),
                     static_cast<size_t>(list.sizes[i]),
                     static_cast<uint64_t>(list.types[i]),
                     static_cast<const char*>(name),
                     i,
                     false};
        if (list.sizes[i] < 0)
            throw Error(DOCA_ERROR_INVALID_VALUE, "an item ({}) has a negative size; check its bounds",
                        item.describe());
        if (item.maps() && list.mappers != nullptr && list.mappers[i] != nullptr) {
            item.has_mapper = true;
            MapperOutput output{items, items.size()};
            reinterpret_cast<Mapper>(list.mappers[i])(&output, list.bases[i], list.begins[i], list.sizes[i],
                                                      list.types[i], name);
        }
        items.push_back(item);
    }
    return items;
}

}  // namespace softdpu::openmp
