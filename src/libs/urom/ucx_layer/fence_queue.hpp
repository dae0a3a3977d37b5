// SPDX-License-Identifier: Apache-2.0
// ucp_worker_fence between the operations that UCX carries and the layer's own.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <set>
#include <vector>

#include "libs/urom/ucx_layer/ucp.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::ucx_layer {

/// One worker's operations that wait behind a fence. UCX's own fence does not know the layer's accesses, and over TCP
/// it blocks until every peer has made progress, even a sleeping host. So operations are held here until UCX has
/// flushed the puts, gets and atomics that it carried before the fence. Thread-safe, and never calls UCX under its
/// lock.
class FenceQueue {
public:
    /// Starts an operation if it is given UCS_OK, and otherwise ends it with that status.
    using Start = std::function<void(ucs_status_t)>;

    explicit FenceQueue(ucp_worker_h worker);

    static bool any_holds() { return held_total.load(std::memory_order_relaxed) != 0; }

    /// Records a put, get or atomic that UCX carries.
    void record_access(ucp_ep_h endpoint);
    /// The same before the emulation has begun, when an operation must not cost a lock.
    static void record_early_access() {
        if (!had_early_access.load(std::memory_order_relaxed)) had_early_access = true;
    }

    /// Until this call the worker's fences are UCX's, and nothing is held.
    void take_over() { is_in_charge_ = true; }
    ucs_status_t fence();
    bool must_hold();
    /// `endpoint` is null for an operation on the whole worker. Without `start`, this only begins the flushes.
    void hold(ucp_ep_h endpoint, Start start);
    /// Starts the operations that need wait no longer, and returns their number.
    unsigned advance();

    /// Cancels the operations that are held for an endpoint.
    void cancel(ucp_ep_h endpoint);
    void remove_endpoint(ucp_ep_h endpoint);
    /// Drops everything, just before the worker is destroyed.
    void abandon();

private:
    struct Held {
        ucp_ep_h endpoint;
        Start start;
    };

    void apply_fence();
    void start_flushes(const std::set<ucp_ep_h>& endpoints);
    bool flushes_have_ended();
    void recover();

    static inline std::atomic<size_t> held_total{0};
    static inline std::atomic<bool> had_early_access{false};

    ucp_worker_h worker_;
    std::atomic<bool> is_in_charge_{false};
    Mutex mutex_;
    /// The endpoints with accesses after and before the last fence. Null stands for any endpoint.
    std::set<ucp_ep_h> unfenced_ SOFTDPU_GUARDED_BY(mutex_);
    std::set<ucp_ep_h> fenced_ SOFTDPU_GUARDED_BY(mutex_);
    bool may_have_early_accesses_ SOFTDPU_GUARDED_BY(mutex_);
    std::deque<Held> held_ SOFTDPU_GUARDED_BY(mutex_);
    /// Set while one thread starts operations. That thread owns `flushes_`.
    bool advancing_ SOFTDPU_GUARDED_BY(mutex_) = false;
    std::vector<void*> flushes_;
    Hook after_fork_{ProcessEvent::kForked, [this] { recover(); }};
};

}  // namespace softdpu::ucx_layer
