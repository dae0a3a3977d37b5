// SPDX-License-Identifier: Apache-2.0
// What the layer keeps beside UCP's contexts, workers and endpoints.
#pragma once

#include <deque>

#include "libs/urom/ucx_layer/handles.hpp"
#include "libs/urom/ucx_layer/ucp.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::ucx_layer {

class Request;

struct Context {
    explicit Context(const ucp_params_t& params);

    /// Whether it asked for UCP_FEATURE_EXPORTED_MEMH, and so counts on a card.
    bool wants_card = false;
    size_t request_size = 0;
    ucp_request_init_callback_t request_init = nullptr;
    ucp_request_cleanup_callback_t request_cleanup = nullptr;
};

/// Thread-safe.
class Worker {
public:
    Worker(ucp_worker_h handle, const Context& settings);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker();

    /// Null if the worker was made behind the layer's back.
    static std::shared_ptr<Worker> of(ucp_ep_h endpoint);
    /// Logs that.
    static ucs_status_t refuse_unknown();

    /// Whether any worker's context wants a card.
    static bool any_wants_card() { return wanting_card.load(std::memory_order_relaxed) != 0; }
    static bool any_has_finished() { return finished_anywhere.load(std::memory_order_relaxed) != 0; }

    void add_finished(std::shared_ptr<Request> request);
    bool has_finished();
    /// Has the next request that finishes wake the program. Returns false if one has finished already.
    bool arm();
    /// Completes the requests that have finished by now, in order. Returns their number.
    unsigned deliver();
    void drop_finished();

    /// An operation went past UCX, and ended so.
    void note_direct(ucp_ep_h endpoint, ucs_status_t status);
    /// An operation went through UCX.
    void note_plain(ucp_ep_h endpoint);
    void forget(ucp_ep_h endpoint);

    /// The result of flushing `endpoint`, or all if it is null. INPROGRESS if UCX has to find out. UCX's flush waits
    /// for the peer to make progress, which a host that is reached only through a card need never do.
    ucs_status_t flush(ucp_ep_h endpoint);

    const Context context;

private:
    struct Traffic {
        bool direct = false;
        bool plain = false;
        ucs_status_t failure = UCS_OK;  ///< Since the last flush.
    };

    std::shared_ptr<Request> next_finished();
    void recover();

    static inline std::atomic<size_t> wanting_card{0};
    static inline std::atomic<size_t> finished_anywhere{0};

    ucp_worker_h handle_;
    Mutex mutex_;
    bool armed_ SOFTDPU_GUARDED_BY(mutex_) = false;
    std::deque<std::shared_ptr<Request>> finished_ SOFTDPU_GUARDED_BY(mutex_);
    std::unordered_map<ucp_ep_h, Traffic> traffic_ SOFTDPU_GUARDED_BY(mutex_);
    Hook after_fork_{Moment::kForked, [this] { recover(); }};
};

}  // namespace softdpu::ucx_layer
