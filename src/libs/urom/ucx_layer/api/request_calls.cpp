// SPDX-License-Identifier: Apache-2.0
// UCP's calls on requests.
#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/request.hpp"

using namespace softdpu::ucx_layer;

namespace {

bool release_ours(void* handle, bool keep_callback) {
    const auto request = HandleMap<LayerRequest>::find(handle);
    return request != nullptr && request->release(keep_callback);
}

ucs_status_t test_ours(const LayerRequest& request, ucp_tag_recv_info_t* info) {
    const ucs_status_t status = request.status();
    if (status != UCS_INPROGRESS && request.use() == LocalBuffer::kTagRecv) *info = request.received;
    return status;
}

}  // namespace

ucs_status_t ucp_request_check_status(void* request) {
    const auto ours = HandleMap<LayerRequest>::find(request);
    return ours != nullptr ? ours->status() : REAL(ucp_request_check_status)(request);
}

int ucp_request_is_completed(void* request) {
    const auto ours = HandleMap<LayerRequest>::find(request);
    return ours != nullptr ? ours->status() != UCS_INPROGRESS : REAL(ucp_request_is_completed)(request);
}

ucs_status_t ucp_request_test(void* request, ucp_tag_recv_info_t* info) {
    const auto ours = HandleMap<LayerRequest>::find(request);
    return ours != nullptr ? test_ours(*ours, info) : REAL(ucp_request_test)(request, info);
}

ucs_status_t ucp_tag_recv_request_test(void* request, ucp_tag_recv_info_t* info) {
    const auto ours = HandleMap<LayerRequest>::find(request);
    return ours != nullptr ? test_ours(*ours, info) : REAL(ucp_tag_recv_request_test)(request, info);
}

ucs_status_t ucp_stream_recv_request_test(void* request, size_t* length_p) {
    const auto ours = HandleMap<LayerRequest>::find(request);
    if (ours == nullptr) return REAL(ucp_stream_recv_request_test)(request, length_p);
    const ucs_status_t status = ours->status();
    if (status != UCS_INPROGRESS) *length_p = ours->received.length;
    return status;
}

ucs_status_t ucp_request_query(void* request, ucp_request_attr_t* attr) {
    const auto ours = HandleMap<LayerRequest>::find(request);
    if (ours == nullptr) return REAL(ucp_request_query)(request, attr);
    const auto wants = [&](uint64_t field) { return (attr->field_mask & field) != 0; };
    if (wants(UCP_REQUEST_ATTR_FIELD_STATUS)) attr->status = ours->status();
    if (wants(UCP_REQUEST_ATTR_FIELD_MEM_TYPE)) attr->mem_type = UCS_MEMORY_TYPE_HOST;
    if (wants(UCP_REQUEST_ATTR_FIELD_INFO_STRING)) {
        if (!wants(UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE)) return UCS_ERR_INVALID_PARAM;
        std::snprintf(attr->debug_string, attr->debug_string_size, "an operation on memory exported through softdpu");
    }
    return UCS_OK;
}

void ucp_request_cancel(ucp_worker_h worker, void* request) {
    const auto ours = HandleMap<LayerRequest>::find(request);
    ours != nullptr ? ours->cancel(worker) : REAL(ucp_request_cancel)(worker, request);
}

void ucp_request_free(void* request) {
    if (!release_ours(request, false)) REAL(ucp_request_free)(request);
}

void ucp_request_release(void* request) {
    // Some calls that always return a request on a card return null here, and programs release it unchecked.
    if (request != nullptr && !release_ours(request, true)) REAL(ucp_request_release)(request);
}
