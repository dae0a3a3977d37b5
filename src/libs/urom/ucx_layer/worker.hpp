// SPDX-License-Identifier: Apache-2.0
// The layer's state for UCP's contexts, workers and endpoints.
#pragma once

#include <deque>

#include "libs/urom/ucx_layer/emulation.hpp"
#include "libs/urom/ucx_layer/fence_queue.hpp"
#include "libs/urom/ucx_layer/handle_map.hpp"
#include "libs/urom/ucx_layer/ucp.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::link {
class ExporterSession;
}

namespace softdpu::ucx_layer {

class LayerRequest;

struct ContextParams {
    explicit ContextParams(const ucp_params_t& params);

    /// Whether the context asked for UCP_FEATURE_EXPORTED_MEMH, and so expects a card's behaviour.
    bool wants_export = false;
    size_t request_size = 0;
    ucp_request_init_callback_t request_init = nullptr;
    ucp_request_cleanup_callback_t request_cleanup = nullptr;
};

/// What an endpoint has carried.
struct Traffic {
    bool direct = false;
    std::shared_ptr<link::ExporterSession> session{};
    bool native = false;
    // Since the last flush.
    bool has_unflushed_access = false;  ///< A put, get or atomic through UCX.
    ucs_status_t failure = UCS_OK;      ///< The first that UCX does not know of.

    bool is_all_direct() const { return direct && !native; }
};

/// A UCP worker's finished requests, and the traffic on its endpoints. Thread-safe.
class WorkerState {
public:
    WorkerState(ucp_worker_h native, const ContextParams& settings);
    WorkerState(const WorkerState&) = delete;
    WorkerState& operator=(const WorkerState&) = delete;

    /// Returns null if the endpoint's worker was not created through the layer.
    static std::shared_ptr<WorkerState> of(ucp_ep_h endpoint);
    /// Logs the error for a null result of `of`, and returns its status.
    static ucs_status_t fail_unknown_worker();

    static bool any_has_finished() { return finished_total.load(std::memory_order_relaxed) != 0; }

    void add_finished(std::shared_ptr<LayerRequest> request);
    bool has_finished();
    /// Makes the next request that finishes wake the program. Returns false if one has finished already.
    bool arm();
    /// Completes the requests that have finished by now, in order. Returns their number.
    unsigned complete_finished();
    void drop_finished();

    /// Records that operations will bypass UCX, through `session`. The endpoint keeps that connection until it gets
    /// another, because programs unpack new keys for each collective.
    void record_direct(ucp_ep_h endpoint, std::shared_ptr<link::ExporterSession> session);
    /// Keeps a failure for the next flush or close.
    void record_failure(ucp_ep_h endpoint, ucs_status_t status);
    /// Records an operation that goes through UCX: a message, or an access to remote memory.
    void record_ucx_send(ucp_ep_h endpoint, bool is_access);

    /// The traffic that a flush of `endpoint` covers, or of all endpoints if it is null. The flush must report the
    /// failure.
    Traffic take_for_flush(ucp_ep_h endpoint);
    Traffic remove_endpoint(ucp_ep_h endpoint);

    ucp_worker_h handle;
    const ContextParams context;
    FenceQueue fences;

private:
    std::shared_ptr<LayerRequest> next_finished();
    void recover();

    static inline std::atomic<size_t> finished_total{0};

    Mutex mutex_;
    bool armed_ SOFTDPU_GUARDED_BY(mutex_) = false;
    std::deque<std::shared_ptr<LayerRequest>> finished_ SOFTDPU_GUARDED_BY(mutex_);
    std::unordered_map<ucp_ep_h, Traffic> traffic_ SOFTDPU_GUARDED_BY(mutex_);
    Hook after_fork_{ProcessEvent::kForked, [this] { recover(); }};
};

}  // namespace softdpu::ucx_layer
