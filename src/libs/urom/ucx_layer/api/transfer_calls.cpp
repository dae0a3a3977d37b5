// SPDX-License-Identifier: Apache-2.0
// UCP's calls that move data. libucp builds its _nb, _nbi and _nbr forms on these, through the same symbols.
#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/one_sided.hpp"

using namespace softdpu::ucx_layer;

namespace {

std::shared_ptr<WorkerState> worker_for(ucp_ep_h endpoint) { return WorkerState::of(endpoint); }
std::shared_ptr<WorkerState> worker_for(ucp_worker_h worker) { return HandleMap<WorkerState>::find(worker); }

/// Records that an operation is about to be sent through UCX, so that the next flush goes to UCX too.
void record_ucx_send(const char* call, ucp_ep_h endpoint) {
    if (!WorkerState::any_wants_export()) [[likely]]
        return;
    ucs_api(call, [&] {
        if (const auto worker = WorkerState::of(endpoint)) worker->record_ucx_send(endpoint);
        return UCS_OK;
    });
}

/// `start(buffer, param)` is UCX's operation. `owner` is its endpoint or its worker.
template <class Owner, class Starter>
ucs_status_ptr_t through_ucx(const char* call, Owner owner, const LocalBuffer& buffer, const ucp_request_param_t* param,
                             const Starter& start) {
    LayerRequest::forget_reused(param);
    if constexpr (std::is_same_v<Owner, ucp_ep_h>) {
        if (buffer.use != LocalBuffer::kStreamRecv) record_ucx_send(call, owner);
    }
    const auto imported = ImportedMemory::from_param(param);
    if (imported == nullptr) [[likely]]
        return start(const_cast<void*>(buffer.address), param);
    return ucs_api(call, [&] { return start_staged(worker_for(owner), imported, buffer, *param, start); });
}

ucs_status_ptr_t start_direct_copy(const char* call, const RmaTarget& target, const LocalBuffer& buffer,
                                   const ucp_request_param_t* param) {
    LayerRequest::forget_reused(param);
    return ucs_api(call, [&] { return copy_directly(target, buffer, *param); });
}

}  // namespace

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void* buffer, size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                             const ucp_request_param_t* param) {
    const LocalBuffer local{LocalBuffer::kSend, buffer, count};
    if (const auto key = HandleMap<DirectRkey>::find(rkey))
        return start_direct_copy(__func__, {ep, *key, remote_addr}, local, param);
    return through_ucx(__func__, ep, local, param, [&](void* data, const ucp_request_param_t* with) {
        return REAL(ucp_put_nbx)(ep, data, count, remote_addr, rkey, with);
    });
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void* buffer, size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                             const ucp_request_param_t* param) {
    const LocalBuffer local{LocalBuffer::kGet, buffer, count};
    if (const auto key = HandleMap<DirectRkey>::find(rkey))
        return start_direct_copy(__func__, {ep, *key, remote_addr}, local, param);
    return through_ucx(__func__, ep, local, param, [&](void* data, const ucp_request_param_t* with) {
        return REAL(ucp_get_nbx)(ep, data, count, remote_addr, rkey, with);
    });
}

ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h ep, ucp_atomic_op_t opcode, const void* buffer, size_t count,
                                   uint64_t remote_addr, ucp_rkey_h rkey, const ucp_request_param_t* param) {
    LayerRequest::forget_reused(param);
    if (ImportedMemory::from_param(param) != nullptr) {
        const softdpu::CallScope scope(__func__);
        return as_pointer(ucs_fail(UCS_ERR_UNSUPPORTED, "an atomic operation's own buffers cannot be imported memory"));
    }
    if (const auto key = HandleMap<DirectRkey>::find(rkey)) {
        return ucs_api(__func__,
                       [&] { return atomic_directly({ep, *key, remote_addr}, opcode, buffer, count, *param); });
    }
    record_ucx_send(__func__, ep);
    return REAL(ucp_atomic_op_nbx)(ep, opcode, buffer, count, remote_addr, rkey, param);
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void* buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t* param) {
    return through_ucx(__func__, ep, {LocalBuffer::kSend, buffer, count}, param,
                       [&](void* data, auto* with) { return REAL(ucp_tag_send_nbx)(ep, data, count, tag, with); });
}

ucs_status_ptr_t ucp_tag_send_sync_nbx(ucp_ep_h ep, const void* buffer, size_t count, ucp_tag_t tag,
                                       const ucp_request_param_t* param) {
    return through_ucx(__func__, ep, {LocalBuffer::kSend, buffer, count}, param,
                       [&](void* data, auto* with) { return REAL(ucp_tag_send_sync_nbx)(ep, data, count, tag, with); });
}

ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void* buffer, size_t count, ucp_tag_t tag, ucp_tag_t tag_mask,
                                  const ucp_request_param_t* param) {
    return through_ucx(__func__, worker, {LocalBuffer::kTagRecv, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_tag_recv_nbx)(worker, data, count, tag, tag_mask, with);
    });
}

ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void* buffer, size_t count, ucp_tag_message_h message,
                                      const ucp_request_param_t* param) {
    return through_ucx(__func__, worker, {LocalBuffer::kTagRecv, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_tag_msg_recv_nbx)(worker, data, count, message, with);
    });
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void* header, size_t header_length, const void* buffer,
                                 size_t count, const ucp_request_param_t* param) {
    return through_ucx(__func__, ep, {LocalBuffer::kSend, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_am_send_nbx)(ep, id, header, header_length, data, count, with);
    });
}

ucs_status_ptr_t ucp_am_recv_data_nbx(ucp_worker_h worker, void* data_desc, void* buffer, size_t count,
                                      const ucp_request_param_t* param) {
    return through_ucx(__func__, worker, {LocalBuffer::kAmRecv, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_am_recv_data_nbx)(worker, data_desc, data, count, with);
    });
}

ucs_status_ptr_t ucp_stream_send_nbx(ucp_ep_h ep, const void* buffer, size_t count, const ucp_request_param_t* param) {
    return through_ucx(__func__, ep, {LocalBuffer::kSend, buffer, count}, param,
                       [&](void* data, auto* with) { return REAL(ucp_stream_send_nbx)(ep, data, count, with); });
}

ucs_status_ptr_t ucp_stream_recv_nbx(ucp_ep_h ep, void* buffer, size_t count, size_t* length,
                                     const ucp_request_param_t* param) {
    return through_ucx(__func__, ep, {LocalBuffer::kStreamRecv, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_stream_recv_nbx)(ep, data, count, with == param ? length : with->recv_info.length, with);
    });
}
