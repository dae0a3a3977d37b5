// SPDX-License-Identifier: Apache-2.0
// The functions through which DPDK's ethdev layer calls the driver. Each only converts and delegates.
#pragma once

#include <ethdev_driver.h>

#include "runtime/base/status.hpp"

namespace softdpu::dpdk {

/// Its address is what DPDK's arrays of queues hold for a hairpin queue, which has no ring.
inline char hairpin_mark;

const eth_dev_ops& ethdev_operations();
void set_burst_functions(rte_eth_dev& ethdev);

/// 0, or a negative errno, as DPDK expects.
int as_errno(Status status);

}  // namespace softdpu::dpdk
