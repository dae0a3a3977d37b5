// SPDX-License-Identifier: Apache-2.0
// Everything in which cards differ, as the libraries register it in their manifest.def. Queries, enforcement, profile
// files and doca_caps all read this one table.
#pragma once

#include <cstdint>
#include <iterator>
#include <string_view>

namespace softdpu {

/// An index into `kCaps` and into a profile's values.
enum class Cap : uint8_t {
#define SOFTDPU_CAP(id, ...) id,
#include "manifests.inc"
};

struct CapInfo {
    enum class Kind : uint8_t {
        kFeature,  ///< A flag. A card has a library's engine if it has any of that library's features.
        kOption,   ///< A flag that means something only on a card that has the engine.
        kLimit,    ///< A number from `minimum` to `maximum`.
    };

    Cap cap;
    std::string_view section;
    std::string_view name;
    Kind kind;
    uint64_t minimum = 0;
    uint64_t maximum = 1;

    constexpr bool is_flag() const { return kind != Kind::kLimit; }
};

inline constexpr CapInfo kCaps[] = {
#define SOFTDPU_CAP(id, section, name, ...) {Cap::id, section, name, CapInfo::Kind::__VA_ARGS__},
#include "manifests.inc"  // NOLINT(readability-duplicate-include)
};

constexpr const CapInfo& info(Cap cap) { return kCaps[static_cast<size_t>(cap)]; }

}  // namespace softdpu
