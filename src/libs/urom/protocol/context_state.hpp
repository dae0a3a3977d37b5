// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_ctx.h>

#include "runtime/base/status.hpp"

namespace softdpu::urom {

/// The result of doca_ctx_get_state, or IDLE if that call fails.
inline doca_ctx_states context_state(const doca_ctx* context) {
    doca_ctx_states state = DOCA_CTX_STATE_IDLE;
    return doca_ctx_get_state(context, &state) == DOCA_SUCCESS ? state : DOCA_CTX_STATE_IDLE;
}

}  // namespace softdpu::urom
