// SPDX-License-Identifier: Apache-2.0
// Stages UCX operations whose local buffer is imported memory through a bounce buffer in this process.
#pragma once

#include <functional>

#include "libs/urom/ucx_layer/memory.hpp"
#include "libs/urom/ucx_layer/request.hpp"

namespace softdpu::ucx_layer {

/// The size of `count` items of the operation's datatype, which must be contiguous.
ucs_status_t size_in_bytes(const ucp_request_param_t& param, size_t count, size_t& size);

/// Starts the UCX operation on the bounce buffer.
using StartFunction = std::function<ucs_status_ptr_t(void* buffer, const ucp_request_param_t* param)>;

ucs_status_ptr_t start_staged(const std::shared_ptr<WorkerState>& worker, const std::shared_ptr<ImportedMemory>& memory,
                              const LocalBuffer& buffer, const ucp_request_param_t& param, const StartFunction& start);

}  // namespace softdpu::ucx_layer
