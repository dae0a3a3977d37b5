// SPDX-License-Identifier: Apache-2.0
// UCP's calls on contexts, workers and endpoints.
#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/endpoint.hpp"
#include "libs/urom/ucx_layer/key.hpp"
#include "libs/urom/ucx_layer/memory.hpp"
#include "libs/urom/ucx_layer/request.hpp"

using namespace softdpu::ucx_layer;

namespace {

unsigned complete_finished(ucp_worker_h handle) {
    const auto worker = WorkerState::any_has_finished() ? HandleMap<WorkerState>::find(handle) : nullptr;
    return worker != nullptr ? worker->complete_finished() : 0;
}

unsigned start_held(ucp_worker_h handle) {
    const auto worker = FenceQueue::any_holds() ? HandleMap<WorkerState>::find(handle) : nullptr;
    return worker != nullptr ? worker->fences.advance() : 0;
}

}  // namespace

ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version, const ucp_params_t* params,
                              const ucp_config_t* config, ucp_context_h* context_p) {
    return ucs_api("ucp_init", [&] {
        const auto context = std::make_shared<ContextParams>(*params);
        ucp_params_t changed{};
        if (context->wants_export) {
            // With this feature UCX accepts only transports that have RMA in hardware. The copy ends where UCX 1.13's
            // structure does; later versions add a hint (node_local_id), which is dropped.
            std::memcpy(&changed, params, offsetof(ucp_params_t, name) + sizeof(params->name));
            changed.features &= ~uint64_t{UCP_FEATURE_EXPORTED_MEMH};
            changed.field_mask &= 2 * uint64_t{UCP_PARAM_FIELD_NAME} - 1;
        }
        SOFTDPU_UCS_TRY(REAL(ucp_init_version)(api_major_version, api_minor_version,
                                               context->wants_export ? &changed : params, config, context_p));
        HandleMap<ContextParams>::put(*context_p, context);
        return UCS_OK;
    });
}

void ucp_cleanup(ucp_context_h context_p) {
    ucs_api(__func__, [&] { return release_context_memory(context_p), UCS_OK; });
    HandleMap<ContextParams>::take(context_p);
    REAL(ucp_cleanup)(context_p);
}

ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t* params, ucp_worker_h* worker_p) {
    return ucs_api(__func__, [&] {
        SOFTDPU_UCS_TRY(REAL(ucp_worker_create)(context, params, worker_p));
        if (const auto settings = HandleMap<ContextParams>::find(context)) {
            if (settings->wants_export) Emulation::begin();
            HandleMap<WorkerState>::put(*worker_p, std::make_shared<WorkerState>(*worker_p, *settings));
        }
        return UCS_OK;
    });
}

void ucp_worker_destroy(ucp_worker_h worker) {
    // These outlive UCX's worker, which may use their buffers until it is destroyed.
    std::vector<std::shared_ptr<LayerRequest>> requests;
    if (const auto known = HandleMap<WorkerState>::take(worker)) {
        ucs_api(__func__, [&] {
            // One request may free another through the table, so all leave it only afterwards.
            const auto is_its = [&](const LayerRequest& one) { return &one.worker() == known.get(); };
            requests = HandleMap<LayerRequest>::find_if(is_its);
            for (const auto& request : requests) request->abandon(worker);
            HandleMap<LayerRequest>::take_if(is_its);
            HandleMap<LayerKey>::take_if([&](const LayerKey& key) { return key.worker == known; });
            known->fences.abandon();
            return UCS_OK;
        });
        known->drop_finished();
    }
    REAL(ucp_worker_destroy)(worker);
}

unsigned ucp_worker_progress(ucp_worker_h worker) {
    // The layer's requests complete first, so that a UCX flush does not overtake them.
    unsigned count = complete_finished(worker);
    count += REAL(ucp_worker_progress)(worker);
    count += start_held(worker);
    return count + complete_finished(worker);
}

ucs_status_t ucp_worker_arm(ucp_worker_h worker) {
    const auto known = HandleMap<WorkerState>::find(worker);
    return known != nullptr && !known->arm() ? UCS_ERR_BUSY : REAL(ucp_worker_arm)(worker);
}

ucs_status_t ucp_worker_wait(ucp_worker_h worker) {
    const auto known = HandleMap<WorkerState>::find(worker);
    return known != nullptr && !known->arm() ? UCS_OK : REAL(ucp_worker_wait)(worker);
}

ucs_status_t ucp_worker_fence(ucp_worker_h worker) {
    const auto known = HandleMap<WorkerState>::find(worker);
    if (known == nullptr) return REAL(ucp_worker_fence)(worker);
    return ucs_api(__func__, [&] { return known->fences.fence(); });
}

ucs_status_ptr_t ucp_worker_flush_nbx(ucp_worker_h worker, const ucp_request_param_t* param) {
    LayerRequest::forget_reused(param);
    const auto known = Emulation::has_begun() ? HandleMap<WorkerState>::find(worker) : nullptr;
    if (known == nullptr) return REAL(ucp_worker_flush_nbx)(worker, param);
    return ucs_api(__func__, [&] { return flush(known, nullptr, *param); });
}

ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h ep, const ucp_request_param_t* param) {
    LayerRequest::forget_reused(param);
    const auto worker = Emulation::has_begun() ? WorkerState::of(ep) : nullptr;
    if (worker == nullptr) return REAL(ucp_ep_flush_nbx)(ep, param);
    return ucs_api(__func__, [&] { return flush(worker, ep, *param); });
}

ucs_status_ptr_t ucp_ep_close_nbx(ucp_ep_h ep, const ucp_request_param_t* param) {
    LayerRequest::forget_reused(param);
    const auto worker = Emulation::has_begun() ? WorkerState::of(ep) : nullptr;
    if (worker == nullptr) return REAL(ucp_ep_close_nbx)(ep, param);
    return ucs_api(__func__, [&] { return close_endpoint(worker, ep, *param); });
}
