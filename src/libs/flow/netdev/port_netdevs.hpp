// SPDX-License-Identifier: Apache-2.0
// Attaches the netdevs that SOFTDPU_PORTS names to a port, through softdpu/flow.h.
#pragma once

#include <doca_flow.h>

#include <memory>

#include "runtime/base/status.hpp"

namespace softdpu::flow {

/// The netdevs of one port. Destroying this object stops their threads and removes their sinks.
struct PortNetdevs;

/// `netdevs` stays null if the setting names none. Neither call this nor destroy its result under the library's lock.
Status attach_netdevs(doca_flow_port* port, uint16_t id, std::shared_ptr<PortNetdevs>& netdevs);

}  // namespace softdpu::flow
