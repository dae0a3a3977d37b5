// SPDX-License-Identifier: Apache-2.0
// Puts, gets and atomic operations that go past UCX. Each is done when its call returns. As on a card, a mistake in the
// arguments is the call's own error, and memory that has gone is the error of the request and of the next flush.
#pragma once

#include "libs/urom/ucx_layer/staging.hpp"

namespace softdpu::ucx_layer {

/// An operation's remote side.
struct Target {
    ucp_ep_h endpoint;
    const DirectKey& key;
    uint64_t address;
};

/// A put if the buffer is kSent, and a get if it is kFetched.
ucs_status_ptr_t copy_directly(const Target& target, const LocalBuffer& buffer, const ucp_request_param_t& param);

ucs_status_ptr_t operate_directly(const Target& target, ucp_atomic_op_t operation, const void* operand, size_t count,
                                  const ucp_request_param_t& param);

/// Of an endpoint, or of the whole worker if that is null. Nothing if UCX has to do it.
std::optional<ucs_status_ptr_t> flush_directly(const std::shared_ptr<Worker>& worker, ucp_ep_h endpoint,
                                               const ucp_request_param_t& param);

}  // namespace softdpu::ucx_layer
