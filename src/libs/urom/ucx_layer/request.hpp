// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/urom/ucx_layer/worker.hpp"

namespace softdpu::ucx_layer {

/// A request of the layer's own, which the program cannot tell from UCP's. It completes in ucp_worker_progress and
/// never in the call that made it, because programs written for a card rely on that.
class Request : public std::enable_shared_from_this<Request> {
public:
    /// Which callback it has.
    enum class Kind { kSend, kTagReceive, kStreamReceive, kMessageReceive };

    Request(std::shared_ptr<Worker> worker, Kind kind, const ucp_request_param_t& param);
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;
    virtual ~Request();

    /// What a call returns for an operation that has ended with `status` already: a request, unless the program has
    /// forbidden one.
    static ucs_status_ptr_t ended(const std::shared_ptr<Worker>& worker, const ucp_request_param_t& param,
                                  ucs_status_t status);

    /// For each operation that goes to UCX. The program may give it memory that was last one of these requests.
    static void reclaim(const ucp_request_param_t* param) {
        if (Handles<Request>::any() && (param->op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST) != 0) [[unlikely]]
            Handles<Request>::take(param->request);
    }

    /// Makes it known, and returns the program's handle.
    void* publish();
    /// The work is done; the worker's next progress calls `complete`.
    void finish(ucs_status_t status);
    void complete();
    /// The program lets go. Returns false if the handle's memory is not the layer's.
    bool release(bool keep_callback);

    virtual void cancel(ucp_worker_h /*worker*/) {}
    /// Its worker is about to be destroyed.
    virtual void abandon(ucp_worker_h /*worker*/) {}

    ucs_status_t status() const { return status_; }
    Kind kind() const { return kind_; }
    const Worker& worker() const { return *worker_; }

    /// Of a receive. Only the length, unless it is tagged.
    ucp_tag_recv_info_t received{};

private:
    const std::shared_ptr<Worker> worker_;
    const Kind kind_;
    decltype(ucp_request_param_t::cb) callback_{};
    void* user_data_ = nullptr;
    std::unique_ptr<std::byte[]> users_space_;
    void* handle_ = nullptr;
    ucs_status_t outcome_ = UCS_INPROGRESS;
    std::atomic<ucs_status_t> status_{UCS_INPROGRESS};
    std::atomic<bool> calls_back_{false};
    std::atomic<int> holders_{2};  ///< The program, and the operation.
};

}  // namespace softdpu::ucx_layer
