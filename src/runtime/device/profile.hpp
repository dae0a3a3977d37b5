// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <string>

#include "runtime/base/status.hpp"
#include "runtime/device/capability.hpp"

namespace softdpu {

/// The value of each capability on one kind of card.
struct Profile {
    std::string name;
    std::array<uint64_t, std::size(kCaps)> values{};

    /// `source` is a built-in profile's name or a file's path.
    static Status load(const std::string& source, Profile& profile);

    uint64_t operator[](Cap cap) const { return values[static_cast<size_t>(cap)]; }
    bool operator==(const Profile&) const = default;
};

}  // namespace softdpu
