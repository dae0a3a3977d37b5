// SPDX-License-Identifier: Apache-2.0
// UCP's calls on contexts, workers and endpoints.
#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/one_sided.hpp"
#include "libs/urom/ucx_layer/real.hpp"

using namespace softdpu::ucx_layer;

namespace {

unsigned deliver_finished(ucp_worker_h handle) {
    const auto worker = Worker::any_has_finished() ? Handles<Worker>::find(handle) : nullptr;
    return worker != nullptr ? worker->deliver() : 0;
}

bool may_flush_directly() { return Worker::any_wants_card() || Handles<DirectKey>::any(); }

/// For the blocking calls. INPROGRESS if UCX has to do it.
ucs_status_t flush_now(const std::shared_ptr<Worker>& worker, ucp_ep_h endpoint) {
    if (worker == nullptr) return UCS_INPROGRESS;
    worker->deliver();
    return worker->flush(endpoint);
}

bool tells_of_departed_peer(ucs_status_t status) {
    return status == UCS_ERR_CONNECTION_RESET || status == UCS_ERR_NOT_CONNECTED || status == UCS_ERR_ENDPOINT_TIMEOUT;
}

}  // namespace

ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version, const ucp_params_t* params,
                              const ucp_config_t* config, ucp_context_h* context_p) {
    return guarded("ucp_init", [&] {
        const auto context = std::make_shared<Context>(*params);
        ucp_params_t changed{};
        if (context->wants_card) {
            // With this feature UCX accepts only transports that have RMA in hardware. The copy ends where UCX 1.13's
            // structure does; later versions add a hint (node_local_id), which is dropped.
            std::memcpy(&changed, params, offsetof(ucp_params_t, name) + sizeof(params->name));
            changed.features &= ~uint64_t{UCP_FEATURE_EXPORTED_MEMH};
            changed.field_mask &= 2 * uint64_t{UCP_PARAM_FIELD_NAME} - 1;
        }
        SOFTDPU_UCS_TRY(REAL(ucp_init_version)(api_major_version, api_minor_version,
                                               context->wants_card ? &changed : params, config, context_p));
        Handles<Context>::put(*context_p, context);
        return UCS_OK;
    });
}

void ucp_cleanup(ucp_context_h context_p) {
    guarded(__func__, [&] { return forget_memory(context_p), UCS_OK; });
    Handles<Context>::take(context_p);
    REAL(ucp_cleanup)(context_p);
}

ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t* params, ucp_worker_h* worker_p) {
    return guarded(__func__, [&] {
        SOFTDPU_UCS_TRY(REAL(ucp_worker_create)(context, params, worker_p));
        if (const auto settings = Handles<Context>::find(context)) {
            Handles<Worker>::put(*worker_p, std::make_shared<Worker>(*worker_p, *settings));
        }
        return UCS_OK;
    });
}

void ucp_worker_destroy(ucp_worker_h worker) {
    // UCX may use their buffers to the last.
    std::vector<std::shared_ptr<Request>> requests;
    if (const auto known = Handles<Worker>::take(worker)) {
        guarded(__func__, [&] {
            requests = Handles<Request>::take_if([&](const Request& one) { return &one.worker() == known.get(); });
            Handles<DirectKey>::take_if([&](const DirectKey& key) { return key.worker == known; });
            return UCS_OK;
        });
        for (const auto& request : requests) request->abandon(worker);
        known->drop_finished();
    }
    REAL(ucp_worker_destroy)(worker);
}

unsigned ucp_worker_progress(ucp_worker_h worker) {
    // First, so that a flush of UCX's does not overtake them.
    unsigned count = deliver_finished(worker);
    count += REAL(ucp_worker_progress)(worker);
    return count + deliver_finished(worker);
}

ucs_status_t ucp_worker_arm(ucp_worker_h worker) {
    const auto known = Handles<Worker>::find(worker);
    return known != nullptr && !known->arm() ? UCS_ERR_BUSY : REAL(ucp_worker_arm)(worker);
}

ucs_status_ptr_t ucp_worker_flush_nbx(ucp_worker_h worker, const ucp_request_param_t* param) {
    Request::reclaim(param);
    if (!may_flush_directly()) return REAL(ucp_worker_flush_nbx)(worker, param);
    return guarded(__func__, [&] {
        const auto result = flush_directly(Handles<Worker>::find(worker), nullptr, *param);
        return result ? *result : REAL(ucp_worker_flush_nbx)(worker, param);
    });
}

ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h ep, const ucp_request_param_t* param) {
    Request::reclaim(param);
    if (!may_flush_directly()) return REAL(ucp_ep_flush_nbx)(ep, param);
    return guarded(__func__, [&] {
        const auto result = flush_directly(Worker::of(ep), ep, *param);
        return result ? *result : REAL(ucp_ep_flush_nbx)(ep, param);
    });
}

ucs_status_t ucp_worker_flush(ucp_worker_h worker) {
    const ucs_status_t status =
        may_flush_directly() ? flush_now(Handles<Worker>::find(worker), nullptr) : UCS_INPROGRESS;
    return status != UCS_INPROGRESS ? status : REAL(ucp_worker_flush)(worker);
}

ucs_status_t ucp_ep_flush(ucp_ep_h ep) {
    const ucs_status_t status = may_flush_directly() ? flush_now(Worker::of(ep), ep) : UCS_INPROGRESS;
    return status != UCS_INPROGRESS ? status : REAL(ucp_ep_flush)(ep);
}

ucs_status_ptr_t ucp_ep_close_nbx(ucp_ep_h ep, const ucp_request_param_t* param) {
    Request::reclaim(param);
    const auto worker = Worker::of(ep);
    if (worker != nullptr) worker->forget(ep);
    void* result = REAL(ucp_ep_close_nbx)(ep, param);
    // TCP notices at once that an idle peer has left. A card does not, and there the endpoint closes without complaint.
    const bool as_on_a_card = worker != nullptr && worker->context.wants_card;
    return as_on_a_card && tells_of_departed_peer(UCS_PTR_STATUS(result)) ? nullptr : result;
}
