// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_sync_event.h>

#include "runtime/device/device.hpp"
#include "runtime/link/memory/memory.hpp"

namespace softdpu::sync_event {
struct RemoteNetEvent;
}
struct doca_sync_event_remote_net : softdpu::Handle<doca_sync_event_remote_net, softdpu::sync_event::RemoteNetEvent> {};

namespace softdpu::sync_event {

/// Another program's sync event, which RDMA tasks reach.
struct RemoteNetEvent : doca_sync_event_remote_net {
    /// Shared with the tasks in flight, which may outlive the handle.
    std::shared_ptr<link::Import> word;
};

}  // namespace softdpu::sync_event
