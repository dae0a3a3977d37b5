// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/held_request.hpp"

#include "libs/urom/ucx_layer/boundary.hpp"

namespace softdpu::ucx_layer {
namespace {

/// Stands for an operation before it has a request of its own, and ends with that request.
class HeldRequest final : public LayerRequest {
public:
    HeldRequest(std::shared_ptr<WorkerState> worker, const ucp_request_param_t& param,
                std::function<ucs_status_ptr_t(const ucp_request_param_t*)> start)
        : LayerRequest(std::move(worker), LocalBuffer::kSend, param), param_(copy_of(param)), start_(std::move(start)) {
        param_.op_attr_mask &= ~uint32_t{UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FLAG_NO_IMM_CMPL};
        param_.op_attr_mask |= UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
        param_.user_data = this;
        param_.cb.send = [](void* /*inner*/, ucs_status_t status, void* self) {
            static_cast<HeldRequest*>(self)->finish(status);
        };
    }
    ~HeldRequest() override { free_inner(); }

    void begin() {
        void* inner = ucs_api("ucp_worker_progress", [this] { return start_(&param_); });
        if (UCS_PTR_IS_PTR(inner)) {
            inner_ = inner;
        } else {
            finish(UCS_PTR_RAW_STATUS(inner));
        }
    }

    void abandon(ucp_worker_h /*worker*/) override { free_inner(); }

private:
    void free_inner() {
        if (void* inner = inner_.exchange(nullptr)) ucp_request_free(inner);
    }

    ucp_request_param_t param_;
    const std::function<ucs_status_ptr_t(const ucp_request_param_t*)> start_;
    std::atomic<void*> inner_{nullptr};
};

/// If the operation must not wait, the program will try again, so the fence has to pass meanwhile.
bool refuses_to_wait(WorkerState& worker, const ucp_request_param_t& param) {
    if ((param.op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL) == 0) return false;
    worker.fences.hold(nullptr, nullptr);
    return true;
}

}  // namespace

ucs_status_ptr_t hold_access(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint,
                             const ucp_request_param_t& param, std::function<ucs_status_t()> perform) {
    if (refuses_to_wait(*worker, param)) return as_pointer(UCS_ERR_NO_RESOURCE);
    const auto request = std::make_shared<LayerRequest>(worker, LocalBuffer::kSend, param);
    void* handle = request->publish();
    worker->fences.hold(endpoint, [request, perform = std::move(perform)](ucs_status_t status) {
        request->finish(status == UCS_OK ? ucs_api("ucp_worker_progress", perform) : status);
    });
    return handle;
}

ucs_status_ptr_t hold_operation(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint,
                                const ucp_request_param_t& param,
                                std::function<ucs_status_ptr_t(const ucp_request_param_t*)> start) {
    if (refuses_to_wait(*worker, param)) return as_pointer(UCS_ERR_NO_RESOURCE);
    if ((param.op_attr_mask & kLaterParamFields) != 0) {
        return as_pointer(ucs_fail(UCS_ERR_UNSUPPORTED, "an operation with a remote datatype cannot wait at a fence"));
    }
    const auto request = std::make_shared<HeldRequest>(worker, param, std::move(start));
    void* handle = request->publish();
    worker->fences.hold(
        endpoint, [request](ucs_status_t status) { status == UCS_OK ? request->begin() : request->finish(status); });
    return handle;
}

}  // namespace softdpu::ucx_layer
