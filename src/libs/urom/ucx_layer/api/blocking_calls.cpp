// SPDX-License-Identifier: Apache-2.0
// UCP's deprecated blocking calls. libucp's versions read the internals of the request that they wait for, so they must
// never receive a LayerRequest.
#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/emulation.hpp"
#include "libs/urom/ucx_layer/worker.hpp"

using namespace softdpu::ucx_layer;

namespace {

constexpr ucp_request_param_t kNoOptions{};

/// Null if libucp can serve the call.
ucp_worker_h emulated_worker(ucp_ep_h endpoint) {
    const auto worker = Emulation::has_begun() ? WorkerState::of(endpoint) : nullptr;
    return worker != nullptr ? worker->handle : nullptr;
}

ucs_status_t await(ucp_worker_h worker, ucs_status_ptr_t request) {
    if (!UCS_PTR_IS_PTR(request)) return UCS_PTR_RAW_STATUS(request);
    while (ucp_request_check_status(request) == UCS_INPROGRESS) ucp_worker_progress(worker);
    const ucs_status_t status = ucp_request_check_status(request);
    ucp_request_free(request);
    return status;
}

template <class Word>
ucs_status_t await_atomic(ucp_worker_h worker, ucp_ep_h endpoint, ucp_atomic_op_t operation, Word operand,
                          uint64_t address, ucp_rkey_h key, Word* reply = nullptr) {
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE;
    if (reply != nullptr) param.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    param.datatype = ucp_dt_make_contig(sizeof(Word));
    param.reply_buffer = reply;
    return await(worker, ucp_atomic_op_nbx(endpoint, operation, &operand, 1, address, key, &param));
}

}  // namespace

ucs_status_t ucp_put(ucp_ep_h ep, const void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) return REAL(ucp_put)(ep, buffer, length, remote_addr, rkey);
    return await(worker, ucp_put_nbx(ep, buffer, length, remote_addr, rkey, &kNoOptions));
}

ucs_status_t ucp_get(ucp_ep_h ep, void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) return REAL(ucp_get)(ep, buffer, length, remote_addr, rkey);
    return await(worker, ucp_get_nbx(ep, buffer, length, remote_addr, rkey, &kNoOptions));
}

ucs_status_t ucp_atomic_add32(ucp_ep_h ep, uint32_t add, uint64_t remote_addr, ucp_rkey_h rkey) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) return REAL(ucp_atomic_add32)(ep, add, remote_addr, rkey);
    return await_atomic(worker, ep, UCP_ATOMIC_OP_ADD, add, remote_addr, rkey);
}

ucs_status_t ucp_atomic_fadd32(ucp_ep_h ep, uint32_t add, uint64_t remote_addr, ucp_rkey_h rkey, uint32_t* result) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) return REAL(ucp_atomic_fadd32)(ep, add, remote_addr, rkey, result);
    return await_atomic(worker, ep, UCP_ATOMIC_OP_ADD, add, remote_addr, rkey, result);
}

ucs_status_t ucp_atomic_swap32(ucp_ep_h ep, uint32_t swap, uint64_t remote_addr, ucp_rkey_h rkey, uint32_t* result) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) return REAL(ucp_atomic_swap32)(ep, swap, remote_addr, rkey, result);
    return await_atomic(worker, ep, UCP_ATOMIC_OP_SWAP, swap, remote_addr, rkey, result);
}

ucs_status_t ucp_atomic_cswap32(ucp_ep_h ep, uint32_t compare, uint32_t swap, uint64_t remote_addr, ucp_rkey_h rkey,
                                uint32_t* result) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) return REAL(ucp_atomic_cswap32)(ep, compare, swap, remote_addr, rkey, result);
    *result = swap;
    return await_atomic(worker, ep, UCP_ATOMIC_OP_CSWAP, compare, remote_addr, rkey, result);
}

ucs_status_t ucp_atomic_add64(ucp_ep_h ep, uint64_t add, uint64_t remote_addr, ucp_rkey_h rkey) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) return REAL(ucp_atomic_add64)(ep, add, remote_addr, rkey);
    return await_atomic(worker, ep, UCP_ATOMIC_OP_ADD, add, remote_addr, rkey);
}

ucs_status_t ucp_atomic_fadd64(ucp_ep_h ep, uint64_t add, uint64_t remote_addr, ucp_rkey_h rkey, uint64_t* result) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) return REAL(ucp_atomic_fadd64)(ep, add, remote_addr, rkey, result);
    return await_atomic(worker, ep, UCP_ATOMIC_OP_ADD, add, remote_addr, rkey, result);
}

ucs_status_t ucp_atomic_swap64(ucp_ep_h ep, uint64_t swap, uint64_t remote_addr, ucp_rkey_h rkey, uint64_t* result) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) return REAL(ucp_atomic_swap64)(ep, swap, remote_addr, rkey, result);
    return await_atomic(worker, ep, UCP_ATOMIC_OP_SWAP, swap, remote_addr, rkey, result);
}

ucs_status_t ucp_atomic_cswap64(ucp_ep_h ep, uint64_t compare, uint64_t swap, uint64_t remote_addr, ucp_rkey_h rkey,
                                uint64_t* result) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) return REAL(ucp_atomic_cswap64)(ep, compare, swap, remote_addr, rkey, result);
    *result = swap;
    return await_atomic(worker, ep, UCP_ATOMIC_OP_CSWAP, compare, remote_addr, rkey, result);
}

ucs_status_t ucp_worker_flush(ucp_worker_h worker) {
    if (!Emulation::has_begun()) return REAL(ucp_worker_flush)(worker);
    return await(worker, ucp_worker_flush_nbx(worker, &kNoOptions));
}

ucs_status_t ucp_ep_flush(ucp_ep_h ep) {
    ucp_worker_h worker = emulated_worker(ep);
    return worker != nullptr ? await(worker, ucp_ep_flush_nbx(ep, &kNoOptions)) : REAL(ucp_ep_flush)(ep);
}

void ucp_ep_destroy(ucp_ep_h ep) {
    ucp_worker_h worker = emulated_worker(ep);
    if (worker == nullptr) {
        REAL(ucp_ep_destroy)(ep);
    } else if (const ucs_status_t status = await(worker, ucp_ep_close_nbx(ep, &kNoOptions)); status != UCS_OK) {
        const softdpu::CallScope scope(__func__);
        ucs_fail(status, "the endpoint's last operations failed with UCX status {}", static_cast<int>(status));
    }
}
