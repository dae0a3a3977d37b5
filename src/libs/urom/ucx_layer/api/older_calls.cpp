// SPDX-License-Identifier: Apache-2.0
// UCP's _nb, _nbi and _nbr forms. libucp builds them on the _nbx forms too, but calls its own if it was linked with
// -Bsymbolic-functions, as Ubuntu's packages are.
#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/emulation.hpp"
#include "libs/urom/ucx_layer/request.hpp"

using namespace softdpu::ucx_layer;

namespace {

/// Builds an operation's parameters, which last until the end of the expression.
class Options {
public:
    Options& calling(ucp_send_callback_t callback) {
        param_.cb.send = reinterpret_cast<ucp_send_nbx_callback_t>(reinterpret_cast<void (*)()>(callback));
        return with(UCP_OP_ATTR_FIELD_CALLBACK);
    }
    Options& of_type(ucp_datatype_t datatype) {
        param_.datatype = datatype;
        return with(UCP_OP_ATTR_FIELD_DATATYPE);
    }
    Options& flagged(uint32_t flags) {
        param_.flags = flags;
        return with(UCP_OP_ATTR_FIELD_FLAGS);
    }
    Options& replying_to(void* buffer) {
        param_.reply_buffer = buffer;
        return with(UCP_OP_ATTR_FIELD_REPLY_BUFFER);
    }
    Options& in_request(void* request) {
        param_.request = request;
        return with(UCP_OP_ATTR_FIELD_REQUEST);
    }
    Options& with(uint32_t attribute) {
        param_.op_attr_mask |= attribute;
        return *this;
    }
    const ucp_request_param_t* get() const { return &param_; }

private:
    ucp_request_param_t param_{};
};

/// The result of an operation whose end only a flush will show.
ucs_status_t let_go(ucs_status_ptr_t result) {
    const ucs_status_t status = UCS_PTR_STATUS(result);
    if (status == UCS_INPROGRESS) ucp_request_free(result);
    return status;
}

ucp_atomic_op_t operation_of(ucp_atomic_post_op_t code) {
    return code == UCP_ATOMIC_POST_OP_ADD   ? UCP_ATOMIC_OP_ADD
           : code == UCP_ATOMIC_POST_OP_AND ? UCP_ATOMIC_OP_AND
           : code == UCP_ATOMIC_POST_OP_OR  ? UCP_ATOMIC_OP_OR
           : code == UCP_ATOMIC_POST_OP_XOR ? UCP_ATOMIC_OP_XOR
                                            : UCP_ATOMIC_OP_LAST;
}

}  // namespace

ucs_status_ptr_t ucp_put_nb(ucp_ep_h ep, const void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey,
                            ucp_send_callback_t cb) {
    return ucp_put_nbx(ep, buffer, length, remote_addr, rkey, Options().calling(cb).get());
}

ucs_status_t ucp_put_nbi(ucp_ep_h ep, const void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey) {
    return let_go(ucp_put_nbx(ep, buffer, length, remote_addr, rkey, Options().get()));
}

ucs_status_ptr_t ucp_get_nb(ucp_ep_h ep, void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey,
                            ucp_send_callback_t cb) {
    return ucp_get_nbx(ep, buffer, length, remote_addr, rkey, Options().calling(cb).get());
}

ucs_status_t ucp_get_nbi(ucp_ep_h ep, void* buffer, size_t length, uint64_t remote_addr, ucp_rkey_h rkey) {
    return let_go(ucp_get_nbx(ep, buffer, length, remote_addr, rkey, Options().get()));
}

ucs_status_t ucp_atomic_post(ucp_ep_h ep, ucp_atomic_post_op_t opcode, uint64_t value, size_t op_size,
                             uint64_t remote_addr, ucp_rkey_h rkey) {
    if (!Emulation::has_begun()) return REAL(ucp_atomic_post)(ep, opcode, value, op_size, remote_addr, rkey);
    const ucs_status_t status = let_go(ucp_atomic_op_nbx(ep, operation_of(opcode), &value, 1, remote_addr, rkey,
                                                         Options().of_type(ucp_dt_make_contig(op_size)).get()));
    return status == UCS_INPROGRESS ? UCS_OK : status;
}

ucs_status_ptr_t ucp_atomic_fetch_nb(ucp_ep_h ep, ucp_atomic_fetch_op_t opcode, uint64_t value, void* result,
                                     size_t op_size, uint64_t remote_addr, ucp_rkey_h rkey, ucp_send_callback_t cb) {
    // The two kinds of code have the same values.
    return ucp_atomic_op_nbx(ep, static_cast<ucp_atomic_op_t>(opcode), &value, 1, remote_addr, rkey,
                             Options().of_type(ucp_dt_make_contig(op_size)).replying_to(result).calling(cb).get());
}

ucs_status_ptr_t ucp_tag_send_nb(ucp_ep_h ep, const void* buffer, size_t count, ucp_datatype_t datatype, ucp_tag_t tag,
                                 ucp_send_callback_t cb) {
    return ucp_tag_send_nbx(ep, buffer, count, tag, Options().of_type(datatype).calling(cb).get());
}

ucs_status_t ucp_tag_send_nbr(ucp_ep_h ep, const void* buffer, size_t count, ucp_datatype_t datatype, ucp_tag_t tag,
                              void* req) {
    void* result = ucp_tag_send_nbx(ep, buffer, count, tag,
                                    Options().of_type(datatype).in_request(req).with(UCP_OP_ATTR_FLAG_FAST_CMPL).get());
    return UCS_PTR_STATUS(result);
}

ucs_status_ptr_t ucp_tag_send_sync_nb(ucp_ep_h ep, const void* buffer, size_t count, ucp_datatype_t datatype,
                                      ucp_tag_t tag, ucp_send_callback_t cb) {
    return ucp_tag_send_sync_nbx(ep, buffer, count, tag, Options().of_type(datatype).calling(cb).get());
}

ucs_status_t ucp_tag_recv_nbr(ucp_worker_h worker, void* buffer, size_t count, ucp_datatype_t datatype, ucp_tag_t tag,
                              ucp_tag_t tag_mask, void* req) {
    LayerRequest::forget_reused(Options().in_request(req).get());
    return REAL(ucp_tag_recv_nbr)(worker, buffer, count, datatype, tag, tag_mask, req);
}

ucs_status_ptr_t ucp_stream_send_nb(ucp_ep_h ep, const void* buffer, size_t count, ucp_datatype_t datatype,
                                    ucp_send_callback_t cb, unsigned flags) {
    return ucp_stream_send_nbx(ep, buffer, count, Options().of_type(datatype).calling(cb).flagged(flags).get());
}

ucs_status_ptr_t ucp_am_send_nb(ucp_ep_h ep, uint16_t id, const void* buffer, size_t count, ucp_datatype_t datatype,
                                ucp_send_callback_t cb, unsigned flags) {
    // The older handlers cannot receive by rendezvous.
    return ucp_am_send_nbx(ep, id, nullptr, 0, buffer, count,
                           Options().of_type(datatype).calling(cb).flagged(flags | UCP_AM_SEND_FLAG_EAGER).get());
}

ucs_status_ptr_t ucp_ep_flush_nb(ucp_ep_h ep, unsigned /*flags*/, ucp_send_callback_t cb) {
    return ucp_ep_flush_nbx(ep, Options().calling(cb).get());
}

ucs_status_ptr_t ucp_worker_flush_nb(ucp_worker_h worker, unsigned /*flags*/, ucp_send_callback_t cb) {
    return ucp_worker_flush_nbx(worker, Options().calling(cb).get());
}

ucs_status_ptr_t ucp_ep_close_nb(ucp_ep_h ep, unsigned mode) {
    const bool forces = mode == UCP_EP_CLOSE_MODE_FORCE;
    return ucp_ep_close_nbx(ep, Options().flagged(forces ? uint32_t{UCP_EP_CLOSE_FLAG_FORCE} : 0).get());
}

ucs_status_ptr_t ucp_disconnect_nb(ucp_ep_h ep) { return ucp_ep_close_nbx(ep, Options().get()); }
