// SPDX-License-Identifier: Apache-2.0
// Sends UROM messages over Comch, from either end. A send task's user data is its connection.
#pragma once

#include <doca_comch.h>
#include <doca_pe.h>

#include <string_view>

#include "libs/urom/protocol/context_state.hpp"

namespace softdpu::urom {

/// The completion callback of a send task.
inline void free_send(doca_comch_task_send* task, doca_data /*connection*/, doca_data /*context*/) {
    doca_task_free(doca_comch_task_send_as_task(task));
}

/// For a send task's error callback. Returns the connection if it is still up. The caller must then close it, or the
/// peer would wait for the lost message.
inline doca_comch_connection* free_failed_send(doca_comch_task_send* task, doca_data connection) {
    doca_task* failed = doca_comch_task_send_as_task(task);
    const bool alive = context_state(doca_task_get_ctx(failed)) == DOCA_CTX_STATE_RUNNING &&
                       doca_task_get_status(failed) != DOCA_ERROR_CONNECTION_RESET;
    doca_task_free(failed);
    return alive ? static_cast<doca_comch_connection*>(connection.ptr) : nullptr;
}

/// `allocate` is the client's or the server's task_send_alloc_init. Comch copies the message as it is submitted.
template <class Allocate, class End>
Status comch_send(Allocate allocate, End* end, doca_comch_connection* connection, std::string_view message) {
    doca_comch_task_send* send = nullptr;
    SOFTDPU_TRY(allocate(end, connection, message.data(), static_cast<uint32_t>(message.size()), &send));
    doca_task* task = doca_comch_task_send_as_task(send);
    doca_task_set_user_data(task, {.ptr = connection});
    const Status status = doca_task_submit(task);
    if (status != DOCA_SUCCESS) doca_task_free(task);
    return status;
}

}  // namespace softdpu::urom
