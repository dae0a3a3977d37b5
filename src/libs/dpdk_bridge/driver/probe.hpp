// SPDX-License-Identifier: Apache-2.0
// Makes and removes the ethdev of a device on DPDK's vdev bus.
#pragma once

#include <bus_vdev_driver.h>

#include <functional>

#include "runtime/device/device.hpp"

namespace softdpu::dpdk {

/// The name of the function's ethdev, which is the one that it has on a card.
std::string ethdev_name(const Device& device, const Representor* representor);

/// The representor, or without one the device.
const PciFunction& function_of(const Device& device, const Representor* representor);

/// Calls `on_made` before the program hears of the port.
Status create_ethdev(rte_vdev_device& vdev, Device& device, const Representor* representor,
                     const std::function<void(uint16_t id)>& on_made);
/// Stops and closes the port, unless the program has.
Status remove_ethdev(rte_vdev_device& vdev);

}  // namespace softdpu::dpdk
