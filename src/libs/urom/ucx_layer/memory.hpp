// SPDX-License-Identifier: Apache-2.0
// Memory handles and remote keys. Registered memory becomes an export of the link layer when it is first packed.
#pragma once

#include "libs/urom/ucx_layer/handles.hpp"
#include "libs/urom/ucx_layer/packed.hpp"
#include "libs/urom/ucx_layer/window.hpp"
#include "libs/urom/ucx_layer/worker.hpp"

namespace softdpu::ucx_layer {

/// Stands in for the memory handle that a card would make from an exported one. Its address is the handle.
struct ImportedMemory {
    /// The one that an operation names as its local buffer's, if any.
    static std::shared_ptr<ImportedMemory> named_by(const ucp_request_param_t* param) {
        if (!Handles<ImportedMemory>::any() || (param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMH) == 0) return nullptr;
        return Handles<ImportedMemory>::find(param->memh);
    }

    ucp_context_h context = nullptr;
    PackedHandle packed;
    Window window;
};

/// Lies beside a remote key of UCX's whose memory the link layer reaches.
struct DirectKey {
    std::shared_ptr<Worker> worker;
    Window window;
};

ucs_status_t map_memory(ucp_context_h context, const ucp_mem_map_params_t& params, ucp_mem_h* handle);
ucs_status_t unmap_memory(ucp_context_h context, ucp_mem_h handle);
/// Ends the exports and imports that a context still has.
void forget_memory(ucp_context_h context);

ucs_status_t export_handle(ucp_mem_h handle, void** packed, size_t* size);
ucs_status_t make_key(ucp_context_h context, ucp_mem_h handle, void** packed, size_t* size);
/// Returns false if the buffer is not from one of those two.
bool release_packed(void* packed);

ucs_status_t open_key(ucp_ep_h endpoint, const void* packed, ucp_rkey_h* key);

}  // namespace softdpu::ucx_layer
