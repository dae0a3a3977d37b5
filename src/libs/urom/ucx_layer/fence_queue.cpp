// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/fence_queue.hpp"

#include <utility>

#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/emulation.hpp"

namespace softdpu::ucx_layer {

FenceQueue::FenceQueue(ucp_worker_h worker) : worker_(worker), may_have_early_accesses_(!Emulation::has_begun()) {}

/// A forked child must be able to destroy the worker.
void FenceQueue::recover() {
    const bool inconsistent = mutex_.recover();
    const MutexLock lock(mutex_);
    if (!std::exchange(advancing_, false) && !inconsistent) return;
    std::construct_at(&unfenced_);
    std::construct_at(&fenced_);
    std::construct_at(&held_);
    std::construct_at(&flushes_);
}

void FenceQueue::record_access(ucp_ep_h endpoint) {
    const MutexLock lock(mutex_);
    unfenced_.insert(endpoint);
}

ucs_status_t FenceQueue::fence() {
    if (must_hold()) {
        hold(nullptr, [this](ucs_status_t /*status*/) { apply_fence(); });
    } else {
        apply_fence();
    }
    return is_in_charge_ ? UCS_OK : REAL(ucp_worker_fence)(worker_);
}

void FenceQueue::apply_fence() {
    const MutexLock lock(mutex_);
    if (may_have_early_accesses_ && had_early_access) fenced_.insert(nullptr);
    if (Emulation::has_begun()) may_have_early_accesses_ = false;
    fenced_.merge(unfenced_);
    unfenced_.clear();
}

bool FenceQueue::must_hold() {
    if (!is_in_charge_) return false;
    const MutexLock lock(mutex_);
    return !held_.empty() || !fenced_.empty();
}

void FenceQueue::hold(ucp_ep_h endpoint, Start start) {
    MutexLock lock(mutex_);
    if (!start && !held_.empty()) return;
    held_.push_back({endpoint, std::move(start)});
    ++held_total;
    lock.unlock();
    advance();  // A program may now sleep until UCX has an event, so the flushes must be under way.
}

unsigned FenceQueue::advance() {
    MutexLock lock(mutex_);
    if (held_.empty() || std::exchange(advancing_, true)) return 0;
    unsigned count = 0;
    for (;;) {
        lock.unlock();
        const bool may_start = flushes_have_ended();
        lock.lock();
        if (!may_start || held_.empty()) break;
        if (!fenced_.empty()) {
            const auto endpoints = std::exchange(fenced_, {});
            lock.unlock();
            start_flushes(endpoints);
            lock.lock();
            continue;
        }
        // The entry stays until the operation has started, so that no other thread's overtakes it.
        Start start = std::exchange(held_.front().start, nullptr);
        lock.unlock();
        if (start) std::exchange(start, nullptr)(UCS_OK);
        lock.lock();
        held_.pop_front();
        --held_total;
        ++count;
    }
    advancing_ = false;
    return count;
}

/// A flush that fails releases the fence too. As on a card, the failure is its endpoint's alone, and UCX reports it.
void FenceQueue::start_flushes(const std::set<ucp_ep_h>& endpoints) {
    const ucp_request_param_t param{};
    for (ucp_ep_h endpoint : endpoints) {
        void* flush = endpoint != nullptr ? REAL(ucp_ep_flush_nbx)(endpoint, &param)
                                          : REAL(ucp_worker_flush_nbx)(worker_, &param);
        if (UCS_PTR_IS_PTR(flush)) flushes_.push_back(flush);
    }
}

bool FenceQueue::flushes_have_ended() {
    while (!flushes_.empty() && REAL(ucp_request_check_status)(flushes_.back()) != UCS_INPROGRESS) {
        REAL(ucp_request_free)(flushes_.back());
        flushes_.pop_back();
    }
    return flushes_.empty();
}

void FenceQueue::cancel(ucp_ep_h endpoint) {
    std::vector<Start> cancelled;
    MutexLock lock(mutex_);
    for (Held& held : held_) {
        if (held.endpoint == endpoint && held.start) cancelled.push_back(std::exchange(held.start, nullptr));
    }
    lock.unlock();
    for (const Start& start : cancelled) start(UCS_ERR_CANCELED);
}

void FenceQueue::remove_endpoint(ucp_ep_h endpoint) {
    const MutexLock lock(mutex_);
    unfenced_.erase(endpoint);
    fenced_.erase(endpoint);
}

void FenceQueue::abandon() {
    MutexLock lock(mutex_);
    const auto dropped = std::exchange(held_, {});
    held_total -= dropped.size();
    lock.unlock();
    for (void* flush : std::exchange(flushes_, {})) REAL(ucp_request_free)(flush);
}

}  // namespace softdpu::ucx_layer
