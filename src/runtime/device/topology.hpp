// SPDX-License-Identifier: Apache-2.0
// The functions of a card, as its profile counts them.
#pragma once

#include <vector>

#include "runtime/device/device.hpp"

namespace softdpu {

/// The functions that a program on `side` can open, in the order of their listing.
std::vector<PciIdentity> devices_of_card(const Profile& profile, Side side);

/// The representors on the switch of the card's port `port`. The host's physical function comes first, since programs
/// that want it take the first representor.
std::vector<PciIdentity> representors_of_port(const Profile& profile, uint8_t port);

/// As `PciAddress::parse`, but gives our own address for one by which NVIDIA's samples know the same port.
std::optional<PciAddress> parse_card_address(std::string_view text);

}  // namespace softdpu
