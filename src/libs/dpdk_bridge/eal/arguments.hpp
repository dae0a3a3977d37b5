// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/device/device.hpp"

namespace softdpu::dpdk {

inline constexpr char kDriverName[] = "net_softdpu";

/// The function's name on DPDK's vdev bus, which picks a driver by the prefix.
std::string vdev_name(const PciIdentity& function);

/// Turns a value of EAL's -a, such as "03:00.0,dv_flow_en=2", into one of --vdev. Warns if it names no device of ours.
std::optional<std::string> as_vdev(std::string_view devargs);

/// Makes a null-terminated argv with the options that EAL needs without a card, then the user's, with our devices in
/// place of real ones. It is never freed, because EAL keeps pointers into it. Adapting it again changes nothing.
Status adapt_eal_arguments(int argc, char** argv, std::span<char*>& result);

}  // namespace softdpu::dpdk
