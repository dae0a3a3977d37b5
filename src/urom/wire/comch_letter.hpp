// SPDX-License-Identifier: Apache-2.0
// Comch reads a message until its task ends, so each of these tasks owns a copy.
#pragma once

#include <doca_comch.h>
#include <doca_pe.h>

#include <memory>
#include <string>

#include "base/status.hpp"

namespace softdpu::urom {

/// Both callbacks of the send tasks.
inline void discard_letter(doca_comch_task_send* task, doca_data letter, doca_data /*context*/) {
    delete static_cast<std::string*>(letter.ptr);
    doca_task_free(doca_comch_task_send_as_task(task));
}

/// `allocate` is the client's or the server's task_send_alloc_init.
template <class Allocate, class End>
Status send_letter(Allocate allocate, End* end, doca_comch_connection* connection, std::string message) {
    auto letter = std::make_unique<std::string>(std::move(message));
    doca_comch_task_send* send = nullptr;
    SOFTDPU_TRY(allocate(end, connection, letter->data(), static_cast<uint32_t>(letter->size()), &send));
    const doca_data owned{.ptr = letter.release()};
    doca_task_set_user_data(doca_comch_task_send_as_task(send), owned);
    const Status status = doca_task_submit(doca_comch_task_send_as_task(send));
    if (status != DOCA_SUCCESS) discard_letter(send, owned, {});
    return status;
}

}  // namespace softdpu::urom
