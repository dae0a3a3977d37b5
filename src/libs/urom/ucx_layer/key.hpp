// SPDX-License-Identifier: Apache-2.0
// Remote keys, and the choice of the way by which a key's memory is reached.
#pragma once

#include <optional>

#include "libs/urom/ucx_layer/remote_region.hpp"
#include "libs/urom/ucx_layer/worker.hpp"

namespace softdpu::ucx_layer {

/// The layer's record for an unpacked UCX key that has the layer's section.
struct LayerKey {
    std::shared_ptr<WorkerState> worker;
    link::ExportDescriptor descriptor;
    Bounds bounds;
    /// Empty if the link cannot reach the memory, so that UCX carries the operations.
    std::optional<RemoteRegion> region;
};

ucs_status_t pack_rkey(ucp_context_h context, ucp_mem_h handle, void** packed, size_t* size);
ucs_status_t unpack_rkey(ucp_ep_h endpoint, const void* packed, ucp_rkey_h* key);

}  // namespace softdpu::ucx_layer
