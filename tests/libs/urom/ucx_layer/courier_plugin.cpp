// SPDX-License-Identifier: Apache-2.0
// A plugin as it would be written for a card. It knows nothing of softdpu.
#include <doca_urom_plugin.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "libs/urom/ucx_layer/courier.hpp"
#include "libs/urom/ucx_layer/ucp_side.hpp"

namespace softdpu::test {
namespace {

struct Courier {
    UcpSide ucp;
    ucp_ep_h to_itself = ucp.connect(ucp.address().data());
    std::vector<urom_worker_notif_desc*> answers;
};

Courier& courier_of(urom_worker_ctx* ctx) { return *static_cast<Courier*>(ctx->plugin_ctx); }

void carry_out(Courier& courier, const CourierCommand& errand) {
    UcpSide& ucp = courier.ucp;
    ucp_request_param_t in_host{};
    in_host.op_attr_mask = UCP_OP_ATTR_FIELD_MEMH;
    require(ucp.import(errand.handle, in_host.memh));
    void* sent = ucp_tag_send_nbx(courier.to_itself, reinterpret_cast<void*>(errand.from), errand.length, 1, &in_host);
    if (!UCS_PTR_IS_PTR(sent)) throw std::runtime_error("the send gave no request");
    require(ucp.wait(ucp_tag_recv_nbx(ucp.worker, reinterpret_cast<void*>(errand.to), errand.length, 0, 0, &in_host)));
    require(ucp.wait(sent));

    ucp_ep_h to_host = ucp.connect(errand.host_address);
    ucp_rkey_h key = nullptr;
    require(ucp.unpack(to_host, errand.key, key));
    ucp_request_param_t word{};
    word.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE;
    word.datatype = ucp_dt_make_contig(sizeof(errand.length));
    require(ucp.wait(ucp_atomic_op_nbx(to_host, UCP_ATOMIC_OP_ADD, &errand.length, 1, errand.counter, key, &word)));
    const ucp_request_param_t nothing{};
    require(ucp.wait(ucp_ep_flush_nbx(to_host, &nothing)));
}

doca_error_t take_commands(urom_worker_ctx* ctx, ucs_list_link_t* commands) {
    while (!ucs_list_is_empty(commands)) {
        auto* command = reinterpret_cast<urom_worker_cmd_desc*>(commands->next);
        ucs_list_del(&command->entry);
        auto* answer = static_cast<urom_worker_notif_desc*>(std::calloc(1, sizeof(urom_worker_notif_desc)));
        answer->dest_id = command->dest_id;
        answer->worker_notif.type = command->worker_cmd.type;
        answer->worker_notif.urom_context = command->worker_cmd.urom_context;
        CourierCommand errand{};
        std::memcpy(&errand, command->worker_cmd.plugin_cmd, sizeof(errand));
        std::free(command);
        try {
            carry_out(courier_of(ctx), errand);
        } catch (const std::runtime_error&) {
            answer->worker_notif.status = DOCA_ERROR_DRIVER;
        }
        courier_of(ctx).answers.push_back(answer);
    }
    return DOCA_SUCCESS;
}

doca_error_t give_answers(urom_worker_ctx* ctx, ucs_list_link_t* notifications) {
    auto& answers = courier_of(ctx).answers;
    if (answers.empty()) return DOCA_ERROR_EMPTY;
    for (urom_worker_notif_desc* answer : answers) ucs_list_add_tail(notifications, &answer->entry);
    answers.clear();
    return DOCA_SUCCESS;
}

}  // namespace
}  // namespace softdpu::test

extern "C" doca_error_t urom_plugin_get_iface(urom_plugin_iface* iface) {
    using namespace softdpu::test;
    DOCA_STRUCT_CTOR(*iface);
    iface->open = [](urom_worker_ctx* ctx) { return ctx->plugin_ctx = new Courier, DOCA_SUCCESS; };
    iface->close = [](urom_worker_ctx* ctx) { delete &courier_of(ctx); };
    iface->addr = [](urom_worker_ctx*, void*, size_t* length) { return *length = 0, DOCA_SUCCESS; };
    iface->worker_cmd = take_commands;
    iface->progress = give_answers;
    iface->notif_pack = [](urom_worker_notify* notification, size_t* length, void* packed) {
        *length = sizeof(*notification);
        std::memcpy(packed, notification, *length);
        return DOCA_SUCCESS;
    };
    return DOCA_SUCCESS;
}

extern "C" doca_error_t urom_plugin_get_version(uint64_t* version) {
    *version = 1;
    return DOCA_SUCCESS;
}
