// SPDX-License-Identifier: Apache-2.0
// Comch reads a message until its task ends, so each of these tasks owns a copy.
#pragma once

#include <doca_comch.h>
#include <doca_ctx.h>
#include <doca_pe.h>

#include <memory>
#include <string>

#include "runtime/base/status.hpp"

namespace softdpu::urom {

struct Letter {
    std::string message;
    doca_comch_connection* connection;
};

/// The callback of a send task that succeeds.
inline void discard_letter(doca_comch_task_send* task, doca_data letter, doca_data /*context*/) {
    delete static_cast<Letter*>(letter.ptr);
    doca_task_free(doca_comch_task_send_as_task(task));
}

/// For the other callback. Gives the connection if it lives on: it must then be ended, or the peer waits for the
/// letter.
inline doca_comch_connection* discard_lost_letter(doca_comch_task_send* task, doca_data letter) {
    doca_task* failed = doca_comch_task_send_as_task(task);
    doca_ctx_states state = DOCA_CTX_STATE_IDLE;
    doca_ctx_get_state(doca_task_get_ctx(failed), &state);
    const bool lives = state == DOCA_CTX_STATE_RUNNING && doca_task_get_status(failed) != DOCA_ERROR_CONNECTION_RESET;
    doca_comch_connection* connection = static_cast<Letter*>(letter.ptr)->connection;
    discard_letter(task, letter, {});
    return lives ? connection : nullptr;
}

/// `allocate` is the client's or the server's task_send_alloc_init.
template <class Allocate, class End>
Status send_letter(Allocate allocate, End* end, doca_comch_connection* connection, std::string message) {
    auto letter = std::make_unique<Letter>(Letter{std::move(message), connection});
    doca_comch_task_send* send = nullptr;
    SOFTDPU_TRY(
        allocate(end, connection, letter->message.data(), static_cast<uint32_t>(letter->message.size()), &send));
    const doca_data owned{.ptr = letter.release()};
    doca_task_set_user_data(doca_comch_task_send_as_task(send), owned);
    const Status status = doca_task_submit(doca_comch_task_send_as_task(send));
    if (status != DOCA_SUCCESS) discard_letter(send, owned, {});
    return status;
}

}  // namespace softdpu::urom
