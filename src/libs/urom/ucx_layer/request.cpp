// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/request.hpp"

#include <utility>

#include "libs/urom/ucx_layer/boundary.hpp"

namespace softdpu::ucx_layer {

Request::Request(std::shared_ptr<Worker> worker, Kind kind, const ucp_request_param_t& param)
    : worker_(std::move(worker)), kind_(kind) {
    if ((param.op_attr_mask & UCP_OP_ATTR_FIELD_CALLBACK) != 0) {
        callback_ = param.cb;
        calls_back_ = callback_.send != nullptr;
    }
    if ((param.op_attr_mask & UCP_OP_ATTR_FIELD_USER_DATA) != 0) user_data_ = param.user_data;
    if ((param.op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST) != 0) {
        handle_ = param.request;
        return;
    }
    users_space_ = std::make_unique<std::byte[]>(worker_->context.request_size + 1);
    handle_ = users_space_.get();
    if (worker_->context.request_init != nullptr) worker_->context.request_init(handle_);
}

Request::~Request() {
    if (users_space_ != nullptr && worker_->context.request_cleanup != nullptr) {
        worker_->context.request_cleanup(handle_);
    }
}

ucs_status_ptr_t Request::ended(const std::shared_ptr<Worker>& worker, const ucp_request_param_t& param,
                                ucs_status_t status) {
    if ((param.op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL) != 0) return as_pointer(status);
    const auto request = std::make_shared<Request>(worker, Kind::kSend, param);
    void* handle = request->publish();
    request->finish(status);
    return handle;
}

void* Request::publish() {
    Handles<Request>::put(handle_, shared_from_this());
    return handle_;
}

void Request::finish(ucs_status_t status) {
    outcome_ = status;
    worker_->add_finished(shared_from_this());
}

void Request::complete() {
    status_ = outcome_;
    if (calls_back_) {
        switch (kind_) {
            case Kind::kSend:
                callback_.send(handle_, outcome_, user_data_);
                break;
            case Kind::kTagReceive:
                callback_.recv(handle_, outcome_, &received, user_data_);
                break;
            case Kind::kStreamReceive:
                callback_.recv_stream(handle_, outcome_, received.length, user_data_);
                break;
            case Kind::kMessageReceive:
                callback_.recv_am(handle_, outcome_, received.length, user_data_);
                break;
        }
    }
    if (--holders_ == 0 && users_space_ != nullptr) Handles<Request>::take(handle_);
}

bool Request::release(bool keep_callback) {
    if (!keep_callback) calls_back_ = false;
    if (--holders_ == 0 || users_space_ == nullptr) Handles<Request>::take(handle_);
    return users_space_ != nullptr;
}

}  // namespace softdpu::ucx_layer
