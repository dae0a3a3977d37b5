// SPDX-License-Identifier: Apache-2.0
// UCP's calls on memory handles and remote keys.
#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/key.hpp"
#include "libs/urom/ucx_layer/memory.hpp"

using namespace softdpu::ucx_layer;

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t* params, ucp_mem_h* memh_p) {
    return ucs_api(__func__, [&] { return map_memory(context, *params, memh_p); });
}

ucs_status_t ucp_mem_unmap(ucp_context_h context, ucp_mem_h memh) {
    return ucs_api(__func__, [&] { return unmap_memory(context, memh); });
}

ucs_status_t ucp_mem_query(ucp_mem_h memh, ucp_mem_attr_t* attr) {
    const auto imported = HandleMap<ImportedMemory>::find(memh);
    if (imported == nullptr) return REAL(ucp_mem_query)(native_handle(memh), attr);
    const auto wants = [&](uint64_t field) { return (attr->field_mask & field) != 0; };
    if (wants(UCP_MEM_ATTR_FIELD_ADDRESS)) attr->address = reinterpret_cast<void*>(imported->region.bounds().address);
    if (wants(UCP_MEM_ATTR_FIELD_LENGTH)) attr->length = imported->region.bounds().length;
    if (wants(UCP_MEM_ATTR_FIELD_MEM_TYPE)) attr->mem_type = UCS_MEMORY_TYPE_HOST;
    return UCS_OK;
}

ucs_status_t ucp_mem_advise(ucp_context_h context, ucp_mem_h memh, ucp_mem_advise_params_t* params) {
    // Advice is only a hint, and cannot be applied to another process's pages.
    if (HandleMap<ImportedMemory>::find(memh) != nullptr) return UCS_OK;
    return REAL(ucp_mem_advise)(context, native_handle(memh), params);
}

ucs_status_t ucp_memh_pack(ucp_mem_h memh, const ucp_memh_pack_params_t* params, void** buffer_p,
                           size_t* buffer_size_p) {
    return ucs_api(__func__, [&] {
        if ((params->field_mask & UCP_MEMH_PACK_PARAM_FIELD_FLAGS) != 0 &&
            (params->flags & UCP_MEMH_PACK_FLAG_EXPORT) != 0) {
            return export_handle(memh, buffer_p, buffer_size_p);
        }
        if (HandleMap<ImportedMemory>::find(memh) != nullptr || find_real("ucp_memh_pack") == nullptr) {
            return ucs_fail(UCS_ERR_UNSUPPORTED, "without UCP_MEMH_PACK_FLAG_EXPORT, use ucp_rkey_pack");
        }
        return REAL(ucp_memh_pack)(native_handle(memh), params, buffer_p, buffer_size_p);
    });
}

void ucp_memh_buffer_release(void* buffer, const ucp_memh_buffer_release_params_t* params) {
    if (buffer != nullptr && !release_packed(buffer)) REAL(ucp_memh_buffer_release)(buffer, params);
}

ucs_status_t ucp_rkey_pack(ucp_context_h context, ucp_mem_h memh, void** rkey_buffer_p, size_t* size_p) {
    return ucs_api(__func__, [&] { return pack_rkey(context, memh, rkey_buffer_p, size_p); });
}

void ucp_rkey_buffer_release(void* rkey_buffer) {
    if (!release_packed(rkey_buffer)) REAL(ucp_rkey_buffer_release)(rkey_buffer);
}

ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h ep, const void* rkey_buffer, ucp_rkey_h* rkey_p) {
    return ucs_api(__func__, [&] { return unpack_rkey(ep, rkey_buffer, rkey_p); });
}

ucs_status_t ucp_rkey_ptr(ucp_rkey_h rkey, uint64_t raddr, void** addr_p) {
    // A DPU cannot map its host's memory.
    return HandleMap<LayerKey>::find(rkey) != nullptr ? UCS_ERR_UNREACHABLE : REAL(ucp_rkey_ptr)(rkey, raddr, addr_p);
}

ucs_status_t ucp_rkey_compare(ucp_worker_h worker, ucp_rkey_h rkey1, ucp_rkey_h rkey2,
                              const ucp_rkey_compare_params_t* params, int* result) {
    SOFTDPU_UCS_TRY(REAL(ucp_rkey_compare)(worker, rkey1, rkey2, params, result));
    // UCX does not see the layer's section, and a program may use one of two equal keys for both ranges.
    const auto first = HandleMap<LayerKey>::find(rkey1);
    const auto second = HandleMap<LayerKey>::find(rkey2);
    if (first != nullptr && second != nullptr) {
        const auto order = first->descriptor.key <=> second->descriptor.key;
        *result = order < 0 ? -1 : order > 0 ? 1 : 0;
    } else if (first != nullptr || second != nullptr) {
        *result = first != nullptr ? 1 : -1;
    }
    return UCS_OK;
}

void ucp_rkey_destroy(ucp_rkey_h rkey) {
    HandleMap<LayerKey>::take(rkey);
    REAL(ucp_rkey_destroy)(rkey);
}
