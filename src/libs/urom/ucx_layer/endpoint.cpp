// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/endpoint.hpp"

#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/held_request.hpp"

namespace softdpu::ucx_layer {
namespace {

/// The result must come after those of the requests that precede it.
ucs_status_ptr_t end_in_turn(const std::shared_ptr<WorkerState>& worker, const ucp_request_param_t& param,
                             ucs_status_t status) {
    return LayerRequest::from_status(worker, param, status, worker->has_finished());
}

bool is_peer_failure(ucs_status_t status) {
    return status == UCS_ERR_CONNECTION_RESET || status == UCS_ERR_NOT_CONNECTED || status == UCS_ERR_ENDPOINT_TIMEOUT;
}

ucs_status_ptr_t flush_now(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint,
                           const ucp_request_param_t& param) {
    const Traffic traffic = worker->take_for_flush(endpoint);
    if (traffic.failure != UCS_OK || traffic.is_all_direct()) return end_in_turn(worker, param, traffic.failure);
    return endpoint != nullptr ? REAL(ucp_ep_flush_nbx)(endpoint, &param)
                               : REAL(ucp_worker_flush_nbx)(worker->handle, &param);
}

ucs_status_ptr_t close_now(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint,
                           const ucp_request_param_t& param) {
    const Traffic traffic = worker->remove_endpoint(endpoint);
    if (traffic.failure != UCS_OK || traffic.is_all_direct()) {
        const ucp_request_param_t unwatched{};
        void* closing = REAL(ucp_ep_close_nbx)(endpoint, &unwatched);
        if (UCS_PTR_IS_PTR(closing)) REAL(ucp_request_free)(closing);
        return end_in_turn(worker, param, traffic.failure);
    }
    void* result = REAL(ucp_ep_close_nbx)(endpoint, &param);
    // TCP detects at once that an idle peer has left. A card does not, so there the close succeeds.
    const bool was_idle = worker->context.wants_export && !traffic.has_unflushed_access;
    return was_idle && is_peer_failure(UCS_PTR_STATUS(result)) ? end_in_turn(worker, param, UCS_OK) : result;
}

}  // namespace

ucs_status_ptr_t flush(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint,
                       const ucp_request_param_t& param) {
    if (!worker->fences.must_hold()) return flush_now(worker, endpoint, param);
    return hold_operation(worker, endpoint, param, [=](auto* with) { return flush_now(worker, endpoint, *with); });
}

ucs_status_ptr_t close_endpoint(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint,
                                const ucp_request_param_t& param) {
    if ((param.op_attr_mask & UCP_OP_ATTR_FIELD_FLAGS) != 0 && (param.flags & UCP_EP_CLOSE_FLAG_FORCE) != 0) {
        worker->fences.cancel(endpoint);
        void* result = REAL(ucp_ep_close_nbx)(endpoint, &param);
        // UCX refuses to force an endpoint that has no error handling, which then stays open.
        if (UCS_PTR_STATUS(result) != UCS_ERR_INVALID_PARAM) worker->remove_endpoint(endpoint);
        return result;
    }
    if (!worker->fences.must_hold()) return close_now(worker, endpoint, param);
    return hold_operation(worker, endpoint, param, [=](auto* with) { return close_now(worker, endpoint, *with); });
}

}  // namespace softdpu::ucx_layer
