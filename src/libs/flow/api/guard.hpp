// SPDX-License-Identifier: Apache-2.0
// The usual starts of Flow's entry points: `api`, the library's lock, and a check of the handle.
#pragma once

#include "libs/flow/library.hpp"

namespace softdpu::flow {

using Call = softdpu::Entry;

template <class Body>
Status locked(Call call, Body&& body) {
    return api(call, [&] {
        SOFTDPU_TRY(Library::check_may_lock());
        Lock lock(Library::mutex);
        return body(lock);
    });
}

/// In place of the rest of a call that cleans up, if `Library::inherited()`.
inline Status do_nothing(Call call) {
    return api(call, [] {});
}

template <class Body>
Status with_port(Call call, const doca_flow_port* port, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) {
        SOFTDPU_TRY(Library::get().check_port(port));
        return body(self(const_cast<doca_flow_port*>(port)));
    });
}

template <class Body>
Status with_pipe(Call call, doca_flow_pipe* pipe, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) {
        SOFTDPU_TRY(Library::get().check_pipe(pipe));
        const PipeScope scope(self(pipe));
        return body(self(pipe));
    });
}

}  // namespace softdpu::flow
