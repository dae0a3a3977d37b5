// SPDX-License-Identifier: Apache-2.0
// UCP's deprecated blocking calls. libucp's versions read the internals of the request that they wait for, so they must
// never receive a LayerRequest.
#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/one_sided.hpp"

using namespace softdpu::ucx_layer;

namespace {

ucs_status_t blocking_copy(const char* call, const RmaTarget& target, const LocalBuffer& buffer) {
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
    return UCS_PTR_RAW_STATUS(ucs_api(call, [&] { return copy_directly(target, buffer, param); }));
}

template <class Word>
ucs_status_t blocking_atomic(const char* call, const RmaTarget& target, ucp_atomic_op_t operation, Word operand,
                             Word* reply = nullptr) {
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | UCP_OP_ATTR_FIELD_DATATYPE;
    if (reply != nullptr) param.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    param.datatype = ucp_dt_make_contig(sizeof(Word));
    param.reply_buffer = reply;
    return UCS_PTR_RAW_STATUS(ucs_api(call, [&] { return atomic_directly(target, operation, &operand, 1, param); }));
}

}  // namespace

ucs_status_t ucp_put(ucp_ep_h ep, const void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey) {
    const auto key = HandleMap<DirectRkey>::find(rkey);
    if (key == nullptr) return REAL(ucp_put)(ep, buffer, length, remote_addr, rkey);
    return blocking_copy(__func__, {ep, *key, remote_addr}, {LocalBuffer::kSend, buffer, length});
}

ucs_status_t ucp_get(ucp_ep_h ep, void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey) {
    const auto key = HandleMap<DirectRkey>::find(rkey);
    if (key == nullptr) return REAL(ucp_get)(ep, buffer, length, remote_addr, rkey);
    return blocking_copy(__func__, {ep, *key, remote_addr}, {LocalBuffer::kGet, buffer, length});
}

ucs_status_t ucp_atomic_add32(ucp_ep_h ep, uint32_t add, uint64_t remote_addr, ucp_rkey_h rkey) {
    const auto key = HandleMap<DirectRkey>::find(rkey);
    if (key == nullptr) return REAL(ucp_atomic_add32)(ep, add, remote_addr, rkey);
    return blocking_atomic(__func__, {ep, *key, remote_addr}, UCP_ATOMIC_OP_ADD, add);
}

ucs_status_t ucp_atomic_fadd32(ucp_ep_h ep, uint32_t add, uint64_t remote_addr, ucp_rkey_h rkey, uint32_t* result) {
    const auto key = HandleMap<DirectRkey>::find(rkey);
    if (key == nullptr) return REAL(ucp_atomic_fadd32)(ep, add, remote_addr, rkey, result);
    return blocking_atomic(__func__, {ep, *key, remote_addr}, UCP_ATOMIC_OP_ADD, add, result);
}

ucs_status_t ucp_atomic_swap32(ucp_ep_h ep, uint32_t swap, uint64_t remote_addr, ucp_rkey_h rkey, uint32_t* result) {
    const auto key = HandleMap<DirectRkey>::find(rkey);
    if (key == nullptr) return REAL(ucp_atomic_swap32)(ep, swap, remote_addr, rkey, result);
    return blocking_atomic(__func__, {ep, *key, remote_addr}, UCP_ATOMIC_OP_SWAP, swap, result);
}

ucs_status_t ucp_atomic_cswap32(ucp_ep_h ep, uint32_t compare, uint32_t swap, uint64_t remote_addr, ucp_rkey_h rkey,
                                uint32_t* result) {
    const auto key = HandleMap<DirectRkey>::find(rkey);
    if (key == nullptr) return REAL(ucp_atomic_cswap32)(ep, compare, swap, remote_addr, rkey, result);
    *result = swap;
    return blocking_atomic(__func__, {ep, *key, remote_addr}, UCP_ATOMIC_OP_CSWAP, compare, result);
}

ucs_status_t ucp_atomic_add64(ucp_ep_h ep, uint64_t add, uint64_t remote_addr, ucp_rkey_h rkey) {
    const auto key = HandleMap<DirectRkey>::find(rkey);
    if (key == nullptr) return REAL(ucp_atomic_add64)(ep, add, remote_addr, rkey);
    return blocking_atomic(__func__, {ep, *key, remote_addr}, UCP_ATOMIC_OP_ADD, add);
}

ucs_status_t ucp_atomic_fadd64(ucp_ep_h ep, uint64_t add, uint64_t remote_addr, ucp_rkey_h rkey, uint64_t* result) {
    const auto key = HandleMap<DirectRkey>::find(rkey);
    if (key == nullptr) return REAL(ucp_atomic_fadd64)(ep, add, remote_addr, rkey, result);
    return blocking_atomic(__func__, {ep, *key, remote_addr}, UCP_ATOMIC_OP_ADD, add, result);
}

ucs_status_t ucp_atomic_swap64(ucp_ep_h ep, uint64_t swap, uint64_t remote_addr, ucp_rkey_h rkey, uint64_t* result) {
    const auto key = HandleMap<DirectRkey>::find(rkey);
    if (key == nullptr) return REAL(ucp_atomic_swap64)(ep, swap, remote_addr, rkey, result);
    return blocking_atomic(__func__, {ep, *key, remote_addr}, UCP_ATOMIC_OP_SWAP, swap, result);
}

ucs_status_t ucp_atomic_cswap64(ucp_ep_h ep, uint64_t compare, uint64_t swap, uint64_t remote_addr, ucp_rkey_h rkey,
                                uint64_t* result) {
    const auto key = HandleMap<DirectRkey>::find(rkey);
    if (key == nullptr) return REAL(ucp_atomic_cswap64)(ep, compare, swap, remote_addr, rkey, result);
    *result = swap;
    return blocking_atomic(__func__, {ep, *key, remote_addr}, UCP_ATOMIC_OP_CSWAP, compare, result);
}
