// SPDX-License-Identifier: Apache-2.0
// Operations of UCX's whose local buffer is imported memory. UCX works on a copy in this process.
#pragma once

#include <functional>

#include "libs/urom/ucx_layer/memory.hpp"
#include "libs/urom/ucx_layer/request.hpp"

namespace softdpu::ucx_layer {

/// An operation's local side.
struct LocalBuffer {
    enum Use { kSent, kFetched, kTagReceived, kStreamReceived, kMessageReceived };
    Use use;
    const void* address;
    size_t count;
};

/// The size of `count` items of the operation's datatype, which must be contiguous.
ucs_status_t size_in_bytes(const ucp_request_param_t& param, size_t count, size_t& size);

/// Starts UCX's operation on another buffer.
using Start = std::function<ucs_status_ptr_t(void* buffer, const ucp_request_param_t* param)>;

ucs_status_ptr_t start_staged(const std::shared_ptr<Worker>& worker, const std::shared_ptr<ImportedMemory>& memory,
                              const LocalBuffer& buffer, const ucp_request_param_t& param, const Start& start);

}  // namespace softdpu::ucx_layer
