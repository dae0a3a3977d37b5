// SPDX-License-Identifier: Apache-2.0
// UCP's calls that move data.
#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/held_request.hpp"
#include "libs/urom/ucx_layer/one_sided.hpp"

using namespace softdpu::ucx_layer;

namespace {

enum Purpose { kMessage, kAccess };

std::shared_ptr<WorkerState> worker_for(ucp_ep_h endpoint) { return WorkerState::of(endpoint); }
std::shared_ptr<WorkerState> worker_for(ucp_worker_h worker) { return HandleMap<WorkerState>::find(worker); }

/// `start(buffer, param)` is UCX's operation, and gets only a memory handle that UCX knows. `owner` is its endpoint or
/// its worker.
template <class Owner, class Starter>
ucs_status_ptr_t start_in_ucx(const char* call, Owner owner, const LocalBuffer& buffer,
                              const ucp_request_param_t* param, const Starter& start) {
    LayerRequest::forget_reused(param);
    if (const auto imported = ImportedMemory::from_param(param)) [[unlikely]]
        return ucs_api(call, [&] { return start_staged(worker_for(owner), imported, buffer, *param, start); });
    void* data = const_cast<void*>(buffer.address);
    if ((param->op_attr_mask & (UCP_OP_ATTR_FIELD_MEMH | kLaterParamFields)) != UCP_OP_ATTR_FIELD_MEMH ||
        !HandleMap<HandleAlias>::any()) [[likely]]
        return start(data, param);
    ucp_request_param_t changed = copy_of(*param);
    changed.memh = native_handle(param->memh);
    return start(data, &changed);
}

/// Keeps a copy of `start` until the operation has ended.
template <class Starter>
ucs_status_ptr_t hold_send(const char* call, Purpose purpose, const std::shared_ptr<WorkerState>& worker,
                           ucp_ep_h endpoint, const LocalBuffer& buffer, const ucp_request_param_t* param,
                           const Starter& start) {
    LayerRequest::forget_reused(param);
    return hold_operation(worker, endpoint, *param, [=](const ucp_request_param_t* with) {
        worker->record_ucx_send(endpoint, purpose == kAccess);
        void* result = start_in_ucx(call, endpoint, buffer, with, std::cref(start));
        // The call has long returned, and the program may have freed the request.
        if (UCS_PTR_IS_ERR(result)) worker->record_failure(endpoint, UCS_PTR_RAW_STATUS(result));
        return result;
    });
}

/// Sends through UCX, now or when a fence allows it. So `start` must capture by value.
template <class Starter>
ucs_status_ptr_t send_in_order(const char* call, Purpose purpose, ucp_ep_h endpoint, const LocalBuffer& buffer,
                               const ucp_request_param_t* param, const Starter& start) {
    const auto worker = Emulation::has_begun() ? WorkerState::of(endpoint) : nullptr;
    if (worker == nullptr) [[likely]] {
        if (purpose == kAccess) FenceQueue::record_early_access();
        return start_in_ucx(call, endpoint, buffer, param, start);
    }
    return ucs_api(call, [&] {
        if (worker->fences.must_hold()) {
            return hold_send(call, purpose, worker, endpoint, buffer, param, start);
        }
        worker->record_ucx_send(endpoint, purpose == kAccess);
        return start_in_ucx(call, endpoint, buffer, param, start);
    });
}

template <class Starter>
ucs_status_ptr_t start_copy(const char* call, const RmaTarget& target, const LocalBuffer& buffer,
                            const ucp_request_param_t* param, const Starter& start) {
    if (target.key == nullptr) return send_in_order(call, kAccess, target.endpoint, buffer, param, start);
    LayerRequest::forget_reused(param);
    if (target.key->region) return ucs_api(call, [&] { return copy_directly(target, buffer, *param); });
    size_t size = 0;
    const ucs_status_t status = ucs_api(call, [&] { return check_copy(target, buffer, *param, size); });
    return status == UCS_OK ? send_in_order(call, kAccess, target.endpoint, buffer, param, start) : as_pointer(status);
}

}  // namespace

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void* buffer, size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                             const ucp_request_param_t* param) {
    return start_copy(
        __func__, {ep, HandleMap<LayerKey>::find(rkey), remote_addr}, {LocalBuffer::kSend, buffer, count}, param,
        [=](void* data, auto* with) { return REAL(ucp_put_nbx)(ep, data, count, remote_addr, rkey, with); });
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void* buffer, size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                             const ucp_request_param_t* param) {
    return start_copy(
        __func__, {ep, HandleMap<LayerKey>::find(rkey), remote_addr}, {LocalBuffer::kGet, buffer, count}, param,
        [=](void* data, auto* with) { return REAL(ucp_get_nbx)(ep, data, count, remote_addr, rkey, with); });
}

ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h ep, ucp_atomic_op_t opcode, const void* buffer, size_t count,
                                   uint64_t remote_addr, ucp_rkey_h rkey, const ucp_request_param_t* param) {
    const auto start = [=](const void* operand, auto* with) {
        return REAL(ucp_atomic_op_nbx)(ep, opcode, operand, count, remote_addr, rkey, with);
    };
    const LocalBuffer local{LocalBuffer::kSend, buffer, count};
    if (!Emulation::has_begun()) return send_in_order(__func__, kAccess, ep, local, param, start);

    LayerRequest::forget_reused(param);
    return ucs_api(__func__, [&, call = __func__] {
        if (ImportedMemory::from_param(param) != nullptr) {
            return as_pointer(
                ucs_fail(UCS_ERR_UNSUPPORTED, "an atomic operation's own buffers cannot be imported memory"));
        }
        const RmaTarget target{ep, HandleMap<LayerKey>::find(rkey), remote_addr};
        if (target.key != nullptr && target.key->region) return atomic_directly(target, opcode, buffer, count, *param);
        size_t width = 0;
        const ucs_status_t status = check_atomic(target, opcode, buffer, count, *param, width);
        if (status != UCS_OK) return as_pointer(status);
        // UCX reads the operand within the call, and programs rely on that.
        uint64_t operand = 0;
        std::memcpy(&operand, buffer, width);
        return send_in_order(call, kAccess, ep, local, param,
                             [=](void* /*data*/, auto* with) { return start(&operand, with); });
    });
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void* buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t* param) {
    return send_in_order(__func__, kMessage, ep, {LocalBuffer::kSend, buffer, count}, param,
                         [=](void* data, auto* with) { return REAL(ucp_tag_send_nbx)(ep, data, count, tag, with); });
}

ucs_status_ptr_t ucp_tag_send_sync_nbx(ucp_ep_h ep, const void* buffer, size_t count, ucp_tag_t tag,
                                       const ucp_request_param_t* param) {
    return send_in_order(
        __func__, kMessage, ep, {LocalBuffer::kSend, buffer, count}, param,
        [=](void* data, auto* with) { return REAL(ucp_tag_send_sync_nbx)(ep, data, count, tag, with); });
}

ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void* buffer, size_t count, ucp_tag_t tag, ucp_tag_t tag_mask,
                                  const ucp_request_param_t* param) {
    return start_in_ucx(__func__, worker, {LocalBuffer::kTagRecv, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_tag_recv_nbx)(worker, data, count, tag, tag_mask, with);
    });
}

ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void* buffer, size_t count, ucp_tag_message_h message,
                                      const ucp_request_param_t* param) {
    return start_in_ucx(__func__, worker, {LocalBuffer::kTagRecv, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_tag_msg_recv_nbx)(worker, data, count, message, with);
    });
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void* header, size_t header_length, const void* buffer,
                                 size_t count, const ucp_request_param_t* param) {
    const LocalBuffer local{LocalBuffer::kSend, buffer, count};
    const auto start = [=](const void* head, void* data, auto* with) {
        return REAL(ucp_am_send_nbx)(ep, id, head, header_length, data, count, with);
    };
    const auto worker = Emulation::has_begun() && header_length != 0 ? WorkerState::of(ep) : nullptr;
    if (worker == nullptr || !worker->fences.must_hold()) [[likely]] {
        return send_in_order(__func__, kMessage, ep, local, param,
                             [=](void* data, auto* with) { return start(header, data, with); });
    }
    // A program may reuse the header at once if it has asked UCX to copy it.
    return ucs_api(__func__, [&, call = __func__] {
        const std::string head(static_cast<const char*>(header), header_length);
        return hold_send(call, kMessage, worker, ep, local, param,
                         [=](void* data, auto* with) { return start(head.data(), data, with); });
    });
}

ucs_status_ptr_t ucp_am_recv_data_nbx(ucp_worker_h worker, void* data_desc, void* buffer, size_t count,
                                      const ucp_request_param_t* param) {
    return start_in_ucx(__func__, worker, {LocalBuffer::kAmRecv, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_am_recv_data_nbx)(worker, data_desc, data, count, with);
    });
}

ucs_status_ptr_t ucp_stream_send_nbx(ucp_ep_h ep, const void* buffer, size_t count, const ucp_request_param_t* param) {
    return send_in_order(__func__, kMessage, ep, {LocalBuffer::kSend, buffer, count}, param,
                         [=](void* data, auto* with) { return REAL(ucp_stream_send_nbx)(ep, data, count, with); });
}

ucs_status_ptr_t ucp_stream_recv_nbx(ucp_ep_h ep, void* buffer, size_t count, size_t* length,
                                     const ucp_request_param_t* param) {
    return start_in_ucx(__func__, ep, {LocalBuffer::kStreamRecv, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_stream_recv_nbx)(ep, data, count, with == param ? length : with->recv_info.length, with);
    });
}
