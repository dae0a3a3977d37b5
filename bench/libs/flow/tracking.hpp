// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

namespace softdpu::bench {

/// Races connection tracking against Open vSwitch's, if this build has that: plain, with NAT and aging, and for IPv6.
void compare_tracking(size_t connections);

}  // namespace softdpu::bench
