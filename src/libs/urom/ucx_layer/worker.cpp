// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/worker.hpp"

#include <cstring>
#include <utility>

#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/real.hpp"
#include "libs/urom/ucx_layer/request.hpp"

namespace softdpu::ucx_layer {

Context::Context(const ucp_params_t& params) {
    const auto has = [&](uint64_t field) { return (params.field_mask & field) != 0; };
    wants_card = has(UCP_PARAM_FIELD_FEATURES) && (params.features & UCP_FEATURE_EXPORTED_MEMH) != 0;
    if (has(UCP_PARAM_FIELD_REQUEST_SIZE)) request_size = params.request_size;
    if (has(UCP_PARAM_FIELD_REQUEST_INIT)) request_init = params.request_init;
    if (has(UCP_PARAM_FIELD_REQUEST_CLEANUP)) request_cleanup = params.request_cleanup;
}

Worker::Worker(ucp_worker_h handle, const Context& settings) : context(settings), handle_(handle) {
    wanting_card += context.wants_card ? 1 : 0;
}

Worker::~Worker() { wanting_card -= context.wants_card ? 1 : 0; }

/// A forked child must be able to destroy the worker, and must not wake its parent.
void Worker::recover() {
    const bool torn = mutex_.recover();
    const MutexLock lock(mutex_);
    armed_ = false;
    if (!torn) return;
    std::construct_at(&finished_);
    std::construct_at(&traffic_);
}

std::shared_ptr<Worker> Worker::of(ucp_ep_h endpoint) {
    // UCP has no call for this, and makes some endpoints itself. Each begins with its worker's handle. The word is only
    // looked up, so another layout would give a refusal and nothing worse.
    const void* worker = nullptr;
    std::memcpy(&worker, endpoint, sizeof(worker));
    return Handles<Worker>::find(worker);
}

ucs_status_t Worker::refuse_unknown() {
    return refuse(UCS_ERR_UNSUPPORTED,
                  "the UCP worker was not made through libsoftdpu_ucx_layer.so; put that in LD_PRELOAD");
}

void Worker::add_finished(std::shared_ptr<Request> request) {
    const MutexLock lock(mutex_);
    finished_.push_back(std::move(request));
    ++finished_anywhere;
    if (std::exchange(armed_, false)) REAL(ucp_worker_signal)(handle_);
}

bool Worker::arm() {
    const MutexLock lock(mutex_);
    armed_ = finished_.empty();
    return armed_;
}

bool Worker::has_finished() {
    const MutexLock lock(mutex_);
    return !finished_.empty();
}

std::shared_ptr<Request> Worker::next_finished() {
    const MutexLock lock(mutex_);
    if (finished_.empty()) return nullptr;
    auto request = std::move(finished_.front());
    finished_.pop_front();
    --finished_anywhere;
    return request;
}

unsigned Worker::deliver() {
    MutexLock lock(mutex_);
    const size_t due = finished_.size();  // What the callbacks start waits for the next round.
    lock.unlock();
    unsigned count = 0;
    for (; count < due; ++count) {
        const auto request = next_finished();
        if (request == nullptr) break;
        request->complete();
    }
    return count;
}

void Worker::drop_finished() {
    while (next_finished() != nullptr) {
    }
}

void Worker::note_direct(ucp_ep_h endpoint, ucs_status_t status) {
    const MutexLock lock(mutex_);
    Traffic& traffic = traffic_[endpoint];
    traffic.direct = true;
    if (traffic.failure == UCS_OK) traffic.failure = status;
}

void Worker::note_plain(ucp_ep_h endpoint) {
    if (!context.wants_card) return;
    const MutexLock lock(mutex_);
    traffic_[endpoint].plain = true;
}

void Worker::forget(ucp_ep_h endpoint) {
    const MutexLock lock(mutex_);
    traffic_.erase(endpoint);
}

ucs_status_t Worker::flush(ucp_ep_h endpoint) {
    Traffic all{.plain = !context.wants_card};  // Other contexts' plain traffic is not noted.
    const auto count = [&](Traffic& traffic) {
        all.direct |= traffic.direct;
        all.plain |= traffic.plain;
        if (traffic.failure != UCS_OK) all.failure = std::exchange(traffic.failure, UCS_OK);
    };
    const MutexLock lock(mutex_);
    if (endpoint == nullptr) {
        for (auto& entry : traffic_) count(entry.second);
    } else if (const auto found = traffic_.find(endpoint); found != traffic_.end()) {
        count(found->second);
    }
    return all.failure != UCS_OK || (all.direct && !all.plain) ? all.failure : UCS_INPROGRESS;
}

}  // namespace softdpu::ucx_layer
