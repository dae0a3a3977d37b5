// SPDX-License-Identifier: Apache-2.0
// Wrappers for Flow's entry points: each runs `api`, takes the library's lock and validates a handle.
#pragma once

#include "libs/flow/library.hpp"

namespace softdpu::flow {

template <class Body>
Status locked(ApiCall call, Body&& body) {
    return api(call, [&] {
        SOFTDPU_TRY(FlowLibrary::check_caller());
        Lock lock(FlowLibrary::mutex);
        return body(lock);
    });
}

/// Checks the arguments and does nothing else. Clean-up calls use this in a forked child.
inline Status do_nothing(ApiCall call) {
    return api(call, [] {});
}

template <class Body>
Status with_port(ApiCall call, const doca_flow_port* port, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) {
        SOFTDPU_TRY(FlowLibrary::get().check_port(port));
        return body(self(const_cast<doca_flow_port*>(port)));
    });
}

template <class Body>
Status with_pipe(ApiCall call, doca_flow_pipe* pipe, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) {
        SOFTDPU_TRY(FlowLibrary::get().check_pipe(pipe));
        const auto scope = self(pipe).log_scope();
        return body(self(pipe));
    });
}

/// Defines a setter that stores any value in a member of a configuration object.
#define FLOW_SETTER_SHIM(Config, name, Type, member)                  \
    doca_error_t Config##_set_##name(Config* cfg, Type value) {       \
        return api(NON_NULL(cfg), [&] { self(cfg).member = value; }); \
    }

}  // namespace softdpu::flow
