// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/device/device.hpp"

namespace softdpu::dpdk {

inline constexpr char kDriverName[] = "net_softdpu";

/// The name of a device, or of one of its representors, on DPDK's vdev bus, which picks a driver by the prefix.
std::string vdev_name(const Device& device, const Representor* representor);

/// Turns a value of EAL's -a, such as "03:00.0,representor=vf0,dv_flow_en=2", into values of --vdev: the device's, then
/// each representor's. Warns, and gives none, if it names no device of ours. Throws for an unknown representor.
std::vector<std::string> as_vdevs(std::string_view argument);

/// Makes a null-terminated argv with the options that EAL needs without a card, then the user's, with our devices in
/// place of real ones. It is never freed, because EAL keeps pointers into it. Adapting it again changes nothing.
Status adapt_eal_arguments(int argc, char** argv, std::span<char*>& result);

}  // namespace softdpu::dpdk
