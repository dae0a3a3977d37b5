// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/ucp_side.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>

#if UCP_API_VERSION < UCP_VERSION(1, 14)
#include "libs/urom/ucx_layer/ucp.hpp"
using ImportParams = softdpu::ucx_layer::MapParams;
#else
using ImportParams = ucp_mem_map_params_t;
#endif

namespace softdpu::test {
namespace {

Packed copy_of(const void* bytes, size_t size) {
    return {static_cast<const uint8_t*>(bytes), static_cast<const uint8_t*>(bytes) + size};
}

}  // namespace

void require(ucs_status_t status) {
    if (status != UCS_OK) throw std::runtime_error(ucs_status_string(status));
}

UcpSide::UcpSide(Features features) {
    ucp_params_t params{};
    params.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE | UCP_PARAM_FIELD_REQUEST_INIT;
    params.features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 | UCP_FEATURE_AM |
                      UCP_FEATURE_STREAM | UCP_FEATURE_WAKEUP;
    if (features == kForCard) params.features |= UCP_FEATURE_EXPORTED_MEMH;
    params.request_size = sizeof(kRequestMark);
    params.request_init = [](void* request) { *static_cast<uint64_t*>(request) = kRequestMark; };
    require(ucp_init(&params, nullptr, &context));
    const ucp_worker_params_t worker_params{};
    require(ucp_worker_create(context, &worker_params, &worker));
}

UcpSide::~UcpSide() {
    for (ucp_rkey_h key : keys_) ucp_rkey_destroy(key);
    ucp_worker_destroy(worker);
    for (ucp_mem_h handle : handles_) ucp_mem_unmap(context, handle);
    ucp_cleanup(context);
}

Packed UcpSide::address() const {
    ucp_address_t* address = nullptr;
    size_t size = 0;
    require(ucp_worker_get_address(worker, &address, &size));
    Packed copy = copy_of(address, size);
    ucp_worker_release_address(worker, address);
    return copy;
}

ucp_ep_h UcpSide::connect(const void* address) const {
    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = static_cast<const ucp_address_t*>(address);
    ucp_ep_h endpoint = nullptr;
    require(ucp_ep_create(worker, &params, &endpoint));
    return endpoint;
}

ucp_mem_h UcpSide::map(std::span<uint8_t> memory, unsigned protection) {
    ucp_mem_map_params_t params{};
    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
    if (protection != 0) params.field_mask |= UCP_MEM_MAP_PARAM_FIELD_PROT;
    params.address = memory.data();
    params.length = memory.size();
    params.prot = protection;
    ucp_mem_h handle = nullptr;
    require(ucp_mem_map(context, &params, &handle));
    return handles_.emplace_back(handle);
}

ucs_status_t UcpSide::import(const void* exported, ucp_mem_h& handle) {
    ImportParams params{};
    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_EXPORTED_MEMH_BUFFER;
    params.exported_memh_buffer = exported;
    const ucs_status_t status = ucp_mem_map(context, &params, &handle);
    if (status == UCS_OK) handles_.push_back(handle);
    return status;
}

void UcpSide::unmap(ucp_mem_h handle) {
    if (const auto found = std::ranges::find(handles_, handle); found != handles_.end()) handles_.erase(found);
    require(ucp_mem_unmap(context, handle));
}

Packed UcpSide::exported(ucp_mem_h handle) {
    const ucp_memh_pack_params_t params{UCP_MEMH_PACK_PARAM_FIELD_FLAGS, UCP_MEMH_PACK_FLAG_EXPORT};
    void* packed = nullptr;
    size_t size = 0;
    require(ucp_memh_pack(handle, &params, &packed, &size));
    Packed copy = copy_of(packed, size);
    ucp_memh_buffer_release(packed, nullptr);
    return copy;
}

Packed UcpSide::key_of(ucp_mem_h handle) const {
    void* packed = nullptr;
    size_t size = 0;
    require(ucp_rkey_pack(context, handle, &packed, &size));
    Packed copy = copy_of(packed, size);
    ucp_rkey_buffer_release(packed);
    return copy;
}

ucs_status_t UcpSide::unpack(ucp_ep_h endpoint, const void* packed, ucp_rkey_h& key) {
    const ucs_status_t status = ucp_ep_rkey_unpack(endpoint, packed, &key);
    if (status == UCS_OK) keys_.push_back(key);
    return status;
}

void UcpSide::progress_until(const std::function<bool()>& done) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (!done()) {
        if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("UCP made no progress");
        if (ucp_worker_progress(worker) == 0) ::sched_yield();
    }
}

ucs_status_t UcpSide::wait(ucs_status_ptr_t request) const {
    if (!UCS_PTR_IS_PTR(request)) return UCS_PTR_RAW_STATUS(request);
    progress_until([&] { return ucp_request_check_status(request) != UCS_INPROGRESS; });
    const ucs_status_t status = ucp_request_check_status(request);
    ucp_request_free(request);
    return status;
}

}  // namespace softdpu::test
