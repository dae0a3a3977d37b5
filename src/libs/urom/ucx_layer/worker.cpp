// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/worker.hpp"

#include <cstring>
#include <utility>

#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/request.hpp"

namespace softdpu::ucx_layer {

ContextParams::ContextParams(const ucp_params_t& params) {
    const auto has = [&](uint64_t field) { return (params.field_mask & field) != 0; };
    wants_export = has(UCP_PARAM_FIELD_FEATURES) && (params.features & UCP_FEATURE_EXPORTED_MEMH) != 0;
    if (has(UCP_PARAM_FIELD_REQUEST_SIZE)) request_size = params.request_size;
    if (has(UCP_PARAM_FIELD_REQUEST_INIT)) request_init = params.request_init;
    if (has(UCP_PARAM_FIELD_REQUEST_CLEANUP)) request_cleanup = params.request_cleanup;
}

WorkerState::WorkerState(ucp_worker_h native, const ContextParams& settings)
    : handle(native), context(settings), fences(native) {
    if (context.wants_export) fences.take_over();
}

/// A forked child must be able to destroy the worker, and must not wake its parent.
void WorkerState::recover() {
    const bool inconsistent = mutex_.recover();
    const MutexLock lock(mutex_);
    armed_ = false;
    if (!inconsistent) return;
    std::construct_at(&finished_);
    std::construct_at(&traffic_);
}

std::shared_ptr<WorkerState> WorkerState::of(ucp_ep_h endpoint) {
    // UCP has no query for an endpoint's worker, and creates some endpoints itself. An endpoint begins with its
    // worker's handle. That word is only used as a key, so another layout would cause an error and not a crash.
    const void* worker = nullptr;
    std::memcpy(&worker, endpoint, sizeof(worker));
    return HandleMap<WorkerState>::find(worker);
}

ucs_status_t WorkerState::fail_unknown_worker() {
    return ucs_fail(UCS_ERR_UNSUPPORTED,
                    "the UCP worker was not made through libsoftdpu_ucx_layer.so; put that in LD_PRELOAD");
}

void WorkerState::add_finished(std::shared_ptr<LayerRequest> request) {
    const MutexLock lock(mutex_);
    finished_.push_back(std::move(request));
    ++finished_total;
    if (std::exchange(armed_, false)) REAL(ucp_worker_signal)(handle);
}

bool WorkerState::arm() {
    const MutexLock lock(mutex_);
    armed_ = finished_.empty();
    return armed_;
}

bool WorkerState::has_finished() {
    const MutexLock lock(mutex_);
    return !finished_.empty();
}

std::shared_ptr<LayerRequest> WorkerState::next_finished() {
    const MutexLock lock(mutex_);
    if (finished_.empty()) return nullptr;
    auto request = std::move(finished_.front());
    finished_.pop_front();
    --finished_total;
    return request;
}

unsigned WorkerState::complete_finished() {
    MutexLock lock(mutex_);
    const size_t due = finished_.size();  // Requests that the callbacks start wait for the next call.
    lock.unlock();
    unsigned count = 0;
    for (; count < due; ++count) {
        const auto request = next_finished();
        if (request == nullptr) break;
        request->complete();
    }
    return count;
}

void WorkerState::drop_finished() {
    while (next_finished() != nullptr) {
    }
}

void WorkerState::record_direct(ucp_ep_h endpoint, std::shared_ptr<link::ExporterSession> session) {
    fences.take_over();
    const MutexLock lock(mutex_);
    Traffic& traffic = traffic_[endpoint];
    traffic.direct = true;
    traffic.session.swap(session);  // The old one closes outside the lock.
}

void WorkerState::record_failure(ucp_ep_h endpoint, ucs_status_t status) {
    const MutexLock lock(mutex_);
    ucs_status_t& failure = traffic_[endpoint].failure;
    if (failure == UCS_OK) failure = status;
}

void WorkerState::record_ucx_send(ucp_ep_h endpoint, bool is_access) {
    if (is_access) fences.record_access(endpoint);
    if (!context.wants_export) return;
    const MutexLock lock(mutex_);
    Traffic& traffic = traffic_[endpoint];
    traffic.native = true;
    traffic.has_unflushed_access |= is_access;
}

Traffic WorkerState::take_for_flush(ucp_ep_h endpoint) {
    Traffic all{.native = !context.wants_export};  // Only exporting contexts record UCX traffic.
    const auto count = [&](Traffic& traffic) {
        all.direct |= traffic.direct;
        all.native |= traffic.native;
        if (traffic.failure != UCS_OK) all.failure = std::exchange(traffic.failure, UCS_OK);
    };
    // A flush that reports a failure does not go to UCX.
    const auto mark_flushed = [&](Traffic& traffic) { traffic.has_unflushed_access &= all.failure != UCS_OK; };
    const MutexLock lock(mutex_);
    const auto [first, end] =
        endpoint != nullptr ? traffic_.equal_range(endpoint) : std::pair(traffic_.begin(), traffic_.end());
    for (auto entry = first; entry != end; ++entry) count(entry->second);
    for (auto entry = first; entry != end; ++entry) mark_flushed(entry->second);
    return all;
}

Traffic WorkerState::remove_endpoint(ucp_ep_h endpoint) {
    fences.remove_endpoint(endpoint);
    const MutexLock lock(mutex_);
    const auto entry = traffic_.extract(endpoint);
    Traffic traffic = entry.empty() ? Traffic() : entry.mapped();
    traffic.native |= !context.wants_export;
    return traffic;
}

}  // namespace softdpu::ucx_layer
