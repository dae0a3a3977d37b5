// SPDX-License-Identifier: Apache-2.0
// Flushing and closing. Both report the failures of the layer's accesses, and avoid UCX where they can: it waits for
// the peer to make progress, which a host behind a card need never do.
#pragma once

#include "libs/urom/ucx_layer/worker.hpp"

namespace softdpu::ucx_layer {

/// Flushes the whole worker if `endpoint` is null.
ucs_status_ptr_t flush(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint, const ucp_request_param_t& param);

ucs_status_ptr_t close_endpoint(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint,
                                const ucp_request_param_t& param);

}  // namespace softdpu::ucx_layer
