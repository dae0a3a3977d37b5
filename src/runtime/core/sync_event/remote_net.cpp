// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/sync_event/remote_net.hpp"

#include "runtime/link/node/route.hpp"

namespace softdpu::sync_event {

Status RemoteNetEvent::create(Device& device, link::Bytes descriptor, doca_sync_event_remote_net*& made) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kRdma));
    link::Envelope envelope;
    std::unique_ptr<link::Import> word;
    SOFTDPU_TRY(envelope.open(link::Envelope::Kind::kSyncEvent, descriptor));
    SOFTDPU_TRY(link::Import::open(envelope.payload, word, &envelope.route));
    made = new RemoteNetEvent{{}, std::move(word)};
    return DOCA_SUCCESS;
}

}  // namespace softdpu::sync_event
