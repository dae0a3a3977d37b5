// SPDX-License-Identifier: Apache-2.0
// UCP's calls that move data. libucp builds its _nb, _nbi and _nbr forms on these, through the same symbols.
#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/one_sided.hpp"
#include "libs/urom/ucx_layer/real.hpp"

using namespace softdpu::ucx_layer;

namespace {

std::shared_ptr<Worker> worker_for(ucp_ep_h endpoint) { return Worker::of(endpoint); }
std::shared_ptr<Worker> worker_for(ucp_worker_h worker) { return Handles<Worker>::find(worker); }

/// An operation is about to leave through UCX.
void note_leaving(const char* call, ucp_ep_h endpoint) {
    if (!Worker::any_wants_card()) [[likely]]
        return;
    guarded(call, [&] {
        if (const auto worker = Worker::of(endpoint)) worker->note_plain(endpoint);
        return UCS_OK;
    });
}

/// `start(buffer, param)` is UCX's operation. `place` is its endpoint or its worker.
template <class Place, class Starter>
ucs_status_ptr_t through_ucx(const char* call, Place place, const LocalBuffer& buffer, const ucp_request_param_t* param,
                             const Starter& start) {
    Request::reclaim(param);
    if constexpr (std::is_same_v<Place, ucp_ep_h>) {
        if (buffer.use != LocalBuffer::kStreamReceived) note_leaving(call, place);
    }
    const auto imported = ImportedMemory::named_by(param);
    if (imported == nullptr) [[likely]]
        return start(const_cast<void*>(buffer.address), param);
    return guarded(call, [&] { return start_staged(worker_for(place), imported, buffer, *param, start); });
}

ucs_status_ptr_t copy_with(const char* call, const Target& target, const LocalBuffer& buffer,
                           const ucp_request_param_t* param) {
    Request::reclaim(param);
    return guarded(call, [&] { return copy_directly(target, buffer, *param); });
}

}  // namespace

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void* buffer, size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                             const ucp_request_param_t* param) {
    const LocalBuffer local{LocalBuffer::kSent, buffer, count};
    if (const auto key = Handles<DirectKey>::find(rkey))
        return copy_with(__func__, {ep, *key, remote_addr}, local, param);
    return through_ucx(__func__, ep, local, param, [&](void* data, const ucp_request_param_t* with) {
        return REAL(ucp_put_nbx)(ep, data, count, remote_addr, rkey, with);
    });
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void* buffer, size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                             const ucp_request_param_t* param) {
    const LocalBuffer local{LocalBuffer::kFetched, buffer, count};
    if (const auto key = Handles<DirectKey>::find(rkey))
        return copy_with(__func__, {ep, *key, remote_addr}, local, param);
    return through_ucx(__func__, ep, local, param, [&](void* data, const ucp_request_param_t* with) {
        return REAL(ucp_get_nbx)(ep, data, count, remote_addr, rkey, with);
    });
}

ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h ep, ucp_atomic_op_t opcode, const void* buffer, size_t count,
                                   uint64_t remote_addr, ucp_rkey_h rkey, const ucp_request_param_t* param) {
    Request::reclaim(param);
    if (ImportedMemory::named_by(param) != nullptr) {
        const softdpu::CallScope scope(__func__);
        return as_pointer(refuse(UCS_ERR_UNSUPPORTED, "an atomic operation's own buffers cannot be imported memory"));
    }
    if (const auto key = Handles<DirectKey>::find(rkey)) {
        return guarded(__func__,
                       [&] { return operate_directly({ep, *key, remote_addr}, opcode, buffer, count, *param); });
    }
    note_leaving(__func__, ep);
    return REAL(ucp_atomic_op_nbx)(ep, opcode, buffer, count, remote_addr, rkey, param);
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void* buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t* param) {
    return through_ucx(__func__, ep, {LocalBuffer::kSent, buffer, count}, param,
                       [&](void* data, auto* with) { return REAL(ucp_tag_send_nbx)(ep, data, count, tag, with); });
}

ucs_status_ptr_t ucp_tag_send_sync_nbx(ucp_ep_h ep, const void* buffer, size_t count, ucp_tag_t tag,
                                       const ucp_request_param_t* param) {
    return through_ucx(__func__, ep, {LocalBuffer::kSent, buffer, count}, param,
                       [&](void* data, auto* with) { return REAL(ucp_tag_send_sync_nbx)(ep, data, count, tag, with); });
}

ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void* buffer, size_t count, ucp_tag_t tag, ucp_tag_t tag_mask,
                                  const ucp_request_param_t* param) {
    return through_ucx(
        __func__, worker, {LocalBuffer::kTagReceived, buffer, count}, param,
        [&](void* data, auto* with) { return REAL(ucp_tag_recv_nbx)(worker, data, count, tag, tag_mask, with); });
}

ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void* buffer, size_t count, ucp_tag_message_h message,
                                      const ucp_request_param_t* param) {
    return through_ucx(
        __func__, worker, {LocalBuffer::kTagReceived, buffer, count}, param,
        [&](void* data, auto* with) { return REAL(ucp_tag_msg_recv_nbx)(worker, data, count, message, with); });
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void* header, size_t header_length, const void* buffer,
                                 size_t count, const ucp_request_param_t* param) {
    return through_ucx(__func__, ep, {LocalBuffer::kSent, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_am_send_nbx)(ep, id, header, header_length, data, count, with);
    });
}

ucs_status_ptr_t ucp_am_recv_data_nbx(ucp_worker_h worker, void* data_desc, void* buffer, size_t count,
                                      const ucp_request_param_t* param) {
    return through_ucx(
        __func__, worker, {LocalBuffer::kMessageReceived, buffer, count}, param,
        [&](void* data, auto* with) { return REAL(ucp_am_recv_data_nbx)(worker, data_desc, data, count, with); });
}

ucs_status_ptr_t ucp_stream_send_nbx(ucp_ep_h ep, const void* buffer, size_t count, const ucp_request_param_t* param) {
    return through_ucx(__func__, ep, {LocalBuffer::kSent, buffer, count}, param,
                       [&](void* data, auto* with) { return REAL(ucp_stream_send_nbx)(ep, data, count, with); });
}

ucs_status_ptr_t ucp_stream_recv_nbx(ucp_ep_h ep, void* buffer, size_t count, size_t* length,
                                     const ucp_request_param_t* param) {
    return through_ucx(__func__, ep, {LocalBuffer::kStreamReceived, buffer, count}, param, [&](void* data, auto* with) {
        return REAL(ucp_stream_recv_nbx)(ep, data, count, with == param ? length : with->recv_info.length, with);
    });
}
