// SPDX-License-Identifier: Apache-2.0
// Puts, gets and atomics that bypass UCX. Each has been performed when its call returns. As on a card, a bad argument
// fails the call itself, while vanished memory fails the request and the next flush.
#pragma once

#include "libs/urom/ucx_layer/staging.hpp"

namespace softdpu::ucx_layer {

/// An operation's remote side.
struct RmaTarget {
    ucp_ep_h endpoint;
    const DirectRkey& key;
    uint64_t address;
};

/// A put if the buffer is kSend, and a get if it is kGet.
ucs_status_ptr_t copy_directly(const RmaTarget& target, const LocalBuffer& buffer, const ucp_request_param_t& param);

ucs_status_ptr_t atomic_directly(const RmaTarget& target, ucp_atomic_op_t operation, const void* operand, size_t count,
                                 const ucp_request_param_t& param);

/// Flushes `endpoint`, or the whole worker if it is null. Returns nullopt if UCX must do the flush.
std::optional<ucs_status_ptr_t> flush_directly(const std::shared_ptr<WorkerState>& worker, ucp_ep_h endpoint,
                                               const ucp_request_param_t& param);

}  // namespace softdpu::ucx_layer
