// SPDX-License-Identifier: Apache-2.0
// Comch's capability checks.
#pragma once

#include "runtime/device/node.hpp"

namespace softdpu::comch {

inline bool can_serve(const Device& device) { return device[Cap::kComchServer] != 0 && device.has_representors(); }

/// A process that sees both sides may use any function, since a host's card can have any address.
inline bool can_be_client(const Device& device) {
    return device[Cap::kComchClient] != 0 && device.node().side() != Side::kDpu;
}

/// The answer to a capability query.
inline Status supported_if(bool condition) { return condition ? DOCA_SUCCESS : DOCA_ERROR_NOT_SUPPORTED; }

inline Status check_has_comch(const Device& device) {
    return supported_if(device[Cap::kComchServer] != 0 || device[Cap::kComchClient] != 0);
}

/// Implements a doca_comch_*_cap_get_* function.
inline Status query_limit(ApiCall entry, const doca_devinfo* devinfo, Cap cap, uint32_t* limit) {
    return api(entry, [&] {
        SOFTDPU_TRY(check_has_comch(self(devinfo)));
        *limit = static_cast<uint32_t>(self(devinfo)[cap]);
        return DOCA_SUCCESS;
    });
}

/// Configures a pool of any of Comch's tasks.
template <class Pool>
Status configure_tasks(const Device& device, Pool& pool, typename Pool::Callback on_success,
                       typename Pool::Callback on_error, uint32_t count) {
    SOFTDPU_TRY(device.check_limit(Cap::kComchMaxQueueSize, "the number of tasks", count));
    return pool.configure(on_success, on_error, count);
}

}  // namespace softdpu::comch
