// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/request.hpp"

#include <utility>

#include "libs/urom/ucx_layer/boundary.hpp"

namespace softdpu::ucx_layer {

LayerRequest::LayerRequest(std::shared_ptr<WorkerState> worker, LocalBuffer::Use use, const ucp_request_param_t& param)
    : worker_(std::move(worker)), use_(use) {
    if ((param.op_attr_mask & UCP_OP_ATTR_FIELD_CALLBACK) != 0) {
        callback_ = param.cb;
        callback_enabled_ = callback_.send != nullptr;
    }
    if ((param.op_attr_mask & UCP_OP_ATTR_FIELD_USER_DATA) != 0) user_data_ = param.user_data;
    if ((param.op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST) != 0) {
        handle_ = param.request;
        return;
    }
    user_area_ = std::make_unique<std::byte[]>(worker_->context.request_size + 1);
    handle_ = user_area_.get();
    if (worker_->context.request_init != nullptr) worker_->context.request_init(handle_);
}

LayerRequest::~LayerRequest() {
    if (user_area_ != nullptr && worker_->context.request_cleanup != nullptr) {
        worker_->context.request_cleanup(handle_);
    }
}

ucs_status_ptr_t LayerRequest::from_status(const std::shared_ptr<WorkerState>& worker, const ucp_request_param_t& param,
                                           ucs_status_t status, bool later) {
    later |= status != UCS_OK || (param.op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) != 0;
    if (!later || (param.op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL) != 0) return as_pointer(status);
    const auto request = std::make_shared<LayerRequest>(worker, LocalBuffer::kSend, param);
    void* handle = request->publish();
    request->finish(status);
    return handle;
}

void* LayerRequest::publish() {
    HandleMap<LayerRequest>::put(handle_, shared_from_this());
    return handle_;
}

void LayerRequest::finish(ucs_status_t status) {
    outcome_ = status;
    worker_->add_finished(shared_from_this());
}

void LayerRequest::complete() {
    status_ = outcome_;
    if (callback_enabled_) {
        switch (use_) {
            case LocalBuffer::kSend:
            case LocalBuffer::kGet:
                callback_.send(handle_, outcome_, user_data_);
                break;
            case LocalBuffer::kTagRecv:
                callback_.recv(handle_, outcome_, &received, user_data_);
                break;
            case LocalBuffer::kStreamRecv:
                callback_.recv_stream(handle_, outcome_, received.length, user_data_);
                break;
            case LocalBuffer::kAmRecv:
                callback_.recv_am(handle_, outcome_, received.length, user_data_);
                break;
        }
    }
    if (--refcount_ == 0 && user_area_ != nullptr) HandleMap<LayerRequest>::take(handle_);
}

bool LayerRequest::release(bool keep_callback) {
    if (!keep_callback) callback_enabled_ = false;
    if (--refcount_ == 0 || user_area_ == nullptr) HandleMap<LayerRequest>::take(handle_);
    return user_area_ != nullptr;
}

}  // namespace softdpu::ucx_layer
