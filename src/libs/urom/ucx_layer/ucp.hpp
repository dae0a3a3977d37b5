// SPDX-License-Identifier: Apache-2.0
// UCP's API, and the part of it that older headers lack. A program may bring a later UCX than the one that
// the layer was built with.
#pragma once

#include <ucp/api/ucp.h>

#if UCP_API_VERSION < UCP_VERSION(1, 16)
extern "C" {
struct ucp_rkey_compare_params_t;
ucs_status_t ucp_rkey_compare(ucp_worker_h worker, ucp_rkey_h rkey1, ucp_rkey_h rkey2,
                              const ucp_rkey_compare_params_t* params, int* result);
}
#endif

#if UCP_API_VERSION < UCP_VERSION(1, 14)
extern "C" {

inline constexpr uint64_t UCP_FEATURE_EXPORTED_MEMH = 1U << 7;
inline constexpr uint64_t UCP_MEM_MAP_PARAM_FIELD_EXPORTED_MEMH_BUFFER = 1U << 5;
inline constexpr uint64_t UCP_MEMH_PACK_PARAM_FIELD_FLAGS = 1;
inline constexpr uint64_t UCP_MEMH_PACK_FLAG_EXPORT = 1;

struct ucp_memh_pack_params_t {
    uint64_t field_mask;
    uint64_t flags;
};
struct ucp_memh_buffer_release_params_t;

ucs_status_t ucp_memh_pack(ucp_mem_h memh, const ucp_memh_pack_params_t* params, void** buffer_p,
                           size_t* buffer_size_p);
void ucp_memh_buffer_release(void* buffer, const ucp_memh_buffer_release_params_t* params);
}

namespace softdpu::ucx_layer {
struct MapParams : ucp_mem_map_params_t {
    const void* exported_memh_buffer;
};
}  // namespace softdpu::ucx_layer
#else
namespace softdpu::ucx_layer {
using MapParams = ucp_mem_map_params_t;
}
#endif
