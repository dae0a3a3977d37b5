// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/sync_event/remote_net.hpp"

#include "runtime/core/memory/export_label.hpp"

namespace softdpu::sync_event {

Status RemoteNetEvent::create(Device& device, link::Bytes descriptor, doca_sync_event_remote_net*& made) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kRdma));
    link::NetDescriptor decoded;
    std::unique_ptr<link::Import> word;
    SOFTDPU_TRY(decoded.decode(kSyncEventDescriptor, descriptor));
    SOFTDPU_TRY(link::Import::open(decoded.payload, word, &decoded.route));
    made = new RemoteNetEvent{{}, std::move(word)};
    return DOCA_SUCCESS;
}

}  // namespace softdpu::sync_event
