// SPDX-License-Identifier: Apache-2.0
// Comch send tasks that own their message, because Comch reads the bytes until the task completes.
#pragma once

#include <doca_comch.h>
#include <doca_ctx.h>
#include <doca_pe.h>

#include <memory>
#include <string>

#include "libs/urom/protocol/context_state.hpp"

namespace softdpu::urom {

struct OwnedSend {
    std::string message;
    doca_comch_connection* connection;
};

/// The completion callback of a send task.
inline void free_send(doca_comch_task_send* task, doca_data owned, doca_data /*context*/) {
    delete static_cast<OwnedSend*>(owned.ptr);
    doca_task_free(doca_comch_task_send_as_task(task));
}

/// For a send task's error callback. Returns the connection if it is still up. The caller must then close it, or the
/// peer would wait for the lost message.
inline doca_comch_connection* free_failed_send(doca_comch_task_send* task, doca_data owned) {
    doca_task* failed = doca_comch_task_send_as_task(task);
    const bool alive = context_state(doca_task_get_ctx(failed)) == DOCA_CTX_STATE_RUNNING &&
                       doca_task_get_status(failed) != DOCA_ERROR_CONNECTION_RESET;
    doca_comch_connection* connection = static_cast<OwnedSend*>(owned.ptr)->connection;
    free_send(task, owned, {});
    return alive ? connection : nullptr;
}

/// `allocate` is the client's or the server's task_send_alloc_init.
template <class Allocate, class Context>
Status send_owned(Allocate allocate, Context* context, doca_comch_connection* connection, std::string message) {
    auto owned = std::make_unique<OwnedSend>(OwnedSend{std::move(message), connection});
    doca_comch_task_send* send = nullptr;
    SOFTDPU_TRY(
        allocate(context, connection, owned->message.data(), static_cast<uint32_t>(owned->message.size()), &send));
    const doca_data user_data{.ptr = owned.release()};
    doca_task_set_user_data(doca_comch_task_send_as_task(send), user_data);
    const Status status = doca_task_submit(doca_comch_task_send_as_task(send));
    if (status != DOCA_SUCCESS) free_send(send, user_data, {});
    return status;
}

}  // namespace softdpu::urom
