// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstring>

#include "libs/urom/ucx_layer/worker.hpp"

namespace softdpu::ucx_layer {

/// An operation's local side.
struct LocalBuffer {
    enum Use { kSend, kGet, kTagRecv, kStreamRecv, kAmRecv };
    Use use;
    const void* address;
    size_t count;
};

/// The fields of an operation's parameters that follow `memh`, in later versions of UCX.
inline constexpr uint32_t kLaterParamFields = 0xFFFF & ~(2 * uint32_t{UCP_OP_ATTR_FIELD_MEMH} - 1);

/// Ends with `memh`, because the size of the program's structure depends on its UCX version.
inline ucp_request_param_t copy_of(const ucp_request_param_t& param) {
    ucp_request_param_t copy{};
    std::memcpy(&copy, &param, offsetof(ucp_request_param_t, memh) + sizeof(ucp_mem_h));
    return copy;
}

/// A request of the layer's own, which the program cannot tell from UCP's. It completes in ucp_worker_progress and
/// never in the call that made it, because programs written for a card rely on that.
class LayerRequest : public std::enable_shared_from_this<LayerRequest> {
public:
    /// `use` selects the type of the callback in `param`.
    LayerRequest(std::shared_ptr<WorkerState> worker, LocalBuffer::Use use, const ucp_request_param_t& param);
    LayerRequest(const LayerRequest&) = delete;
    LayerRequest& operator=(const LayerRequest&) = delete;
    virtual ~LayerRequest();

    /// The return value for an operation that has already finished: a request if it has failed or is to end
    /// `later`, unless `param` decides otherwise.
    static ucs_status_ptr_t from_status(const std::shared_ptr<WorkerState>& worker, const ucp_request_param_t& param,
                                        ucs_status_t status, bool later);

    /// Call this for each operation. The program may pass request memory that last held a LayerRequest.
    static void forget_reused(const ucp_request_param_t* param) {
        if (HandleMap<LayerRequest>::any() && (param->op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST) != 0) [[unlikely]]
            HandleMap<LayerRequest>::take(param->request);
    }

    /// Registers the request, and returns the program's handle for it.
    void* publish();
    /// The work is done; the worker's next progress calls `complete`.
    void finish(ucs_status_t status);
    void complete();
    /// Drops the program's reference. Returns false if the program supplied the handle's memory.
    bool release(bool keep_callback);

    virtual void cancel(ucp_worker_h /*worker*/) {}
    /// Called just before the request's worker is destroyed.
    virtual void abandon(ucp_worker_h /*worker*/) {}

    ucs_status_t status() const { return status_; }
    LocalBuffer::Use use() const { return use_; }
    const WorkerState& worker() const { return *worker_; }

    /// The result of a receive. Only a tagged receive sets more than the length.
    ucp_tag_recv_info_t received{};

private:
    const std::shared_ptr<WorkerState> worker_;
    const LocalBuffer::Use use_;
    decltype(ucp_request_param_t::cb) callback_{};
    void* user_data_ = nullptr;
    std::unique_ptr<std::byte[]> user_area_;
    void* handle_ = nullptr;
    ucs_status_t outcome_ = UCS_INPROGRESS;
    std::atomic<ucs_status_t> status_{UCS_INPROGRESS};
    std::atomic<bool> callback_enabled_{false};
    std::atomic<int> refcount_{2};  ///< One for the program and one for the operation.
};

}  // namespace softdpu::ucx_layer
