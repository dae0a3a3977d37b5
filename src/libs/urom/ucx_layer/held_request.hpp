// SPDX-License-Identifier: Apache-2.0
// Operations that take their place in a worker's FenceQueue.
#pragma once

#include "libs/urom/ucx_layer/request.hpp"

namespace softdpu::ucx_layer {

/// Holds an access of the layer's own, which is complete when `perform` returns.
ucs_status_ptr_t hold_access(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint,
                             const ucp_request_param_t& param, std::function<ucs_status_t()> perform);

/// Holds any other operation. `start` returns what its UCP call would, and is kept until the operation has ended.
ucs_status_ptr_t hold_operation(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint,
                                const ucp_request_param_t& param,
                                std::function<ucs_status_ptr_t(const ucp_request_param_t*)> start);

}  // namespace softdpu::ucx_layer
