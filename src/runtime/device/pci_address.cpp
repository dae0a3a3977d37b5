// SPDX-License-Identifier: Apache-2.0
#include "runtime/device/pci_address.hpp"

#include <fmt/core.h>

#include "runtime/base/text.hpp"

namespace softdpu {

std::optional<PciAddress> PciAddress::parse(std::string_view text) {
    const std::string full = (text.size() == 7 ? "0000:" : "") + std::string(text);
    if (full.size() != 12 || full[4] != ':' || full[7] != ':' || full[10] != '.') return std::nullopt;
    const auto field = [&](size_t at, size_t length) { return parse_unsigned(full.substr(at, length), 16); };
    const auto domain = field(0, 4);
    const auto bus = field(5, 2);
    const auto device = field(8, 2);
    const auto function = field(11, 1);
    if (!domain || !bus || !device || !function) return std::nullopt;
    return PciAddress{static_cast<uint16_t>(*domain), static_cast<uint8_t>(*bus), static_cast<uint8_t>(*device),
                      static_cast<uint8_t>(*function)};
}

std::string PciAddress::text() const { return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function); }

}  // namespace softdpu
