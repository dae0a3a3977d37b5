// SPDX-License-Identifier: Apache-2.0
// Memory handles and remote keys. Registered memory becomes an export of the link layer when it is first packed.
#pragma once

#include "libs/urom/ucx_layer/handle_map.hpp"
#include "libs/urom/ucx_layer/packed.hpp"
#include "libs/urom/ucx_layer/remote_region.hpp"
#include "libs/urom/ucx_layer/worker.hpp"

namespace softdpu::ucx_layer {

/// Emulates the memory handle that a card would import. The object's address serves as the ucp_mem_h.
struct ImportedMemory {
    /// The imported memory that an operation passes as its `memh`, or null.
    static std::shared_ptr<ImportedMemory> from_param(const ucp_request_param_t* param) {
        if (!HandleMap<ImportedMemory>::any() || (param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMH) == 0) return nullptr;
        return HandleMap<ImportedMemory>::find(param->memh);
    }

    ucp_context_h context = nullptr;
    PackedHandle packed;
    RemoteRegion region;
};

/// The layer's record for a UCX remote key whose memory is reachable through the link layer.
struct DirectRkey {
    std::shared_ptr<WorkerState> worker;
    RemoteRegion region;
};

ucs_status_t map_memory(ucp_context_h context, const ucp_mem_map_params_t& params, ucp_mem_h* handle);
ucs_status_t unmap_memory(ucp_context_h context, ucp_mem_h handle);
/// Ends the exports and imports that a context still has.
void release_context_memory(ucp_context_h context);

ucs_status_t export_handle(ucp_mem_h handle, void** packed, size_t* size);
ucs_status_t pack_rkey(ucp_context_h context, ucp_mem_h handle, void** packed, size_t* size);
/// Frees a buffer from `export_handle` or `pack_rkey`. Returns false for any other buffer.
bool release_packed(void* packed);

ucs_status_t unpack_rkey(ucp_ep_h endpoint, const void* packed, ucp_rkey_h* key);

}  // namespace softdpu::ucx_layer
