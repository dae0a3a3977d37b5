// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace softdpu {

struct PciAddress {
    uint16_t domain = 0;
    uint8_t bus = 0;
    uint8_t device = 0;
    uint8_t function = 0;

    /// Reads "0000:03:00.0" or "03:00.0", in either letter case.
    static std::optional<PciAddress> parse(std::string_view text);

    /// As in "0000:03:00.0".
    std::string text() const;
    bool operator==(const PciAddress&) const = default;
};

}  // namespace softdpu
