// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <optional>

namespace softdpu::netdev {

/// How many frames the kernel has ever dropped on their way to the reader of a TAP, which may have been renamed or
/// moved to another network namespace. `route` is a NETLINK_ROUTE socket. Returns nothing if the kernel will not tell.
std::optional<uint64_t> read_tap_drops(int tap, int route);

}  // namespace softdpu::netdev
