// SPDX-License-Identifier: Apache-2.0
// Puts, gets and atomics that bypass UCX. Unless a fence holds it, each has been performed when its call returns. As on
// a card, a bad argument fails the call itself, while vanished memory fails the request and the next flush.
#pragma once

#include "libs/urom/ucx_layer/key.hpp"
#include "libs/urom/ucx_layer/staging.hpp"

namespace softdpu::ucx_layer {

/// An operation's remote side.
struct RmaTarget {
    ucp_ep_h endpoint;
    std::shared_ptr<const LayerKey> key;
    uint64_t address;
};

/// Checks a put, if the buffer is kSend, or a get, if it is kGet, against the key. Sets `size` in bytes.
ucs_status_t check_copy(const RmaTarget& target, const LocalBuffer& buffer, const ucp_request_param_t& param,
                        size_t& size);
/// The key may be null, for one that is UCX's alone.
ucs_status_t check_atomic(const RmaTarget& target, ucp_atomic_op_t operation, const void* operand, size_t count,
                          const ucp_request_param_t& param, size_t& width);

// These make the checks too. The key must have a region.
ucs_status_ptr_t copy_directly(const RmaTarget& target, const LocalBuffer& buffer, const ucp_request_param_t& param);
ucs_status_ptr_t atomic_directly(const RmaTarget& target, ucp_atomic_op_t operation, const void* operand, size_t count,
                                 const ucp_request_param_t& param);

}  // namespace softdpu::ucx_layer
