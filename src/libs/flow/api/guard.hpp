// SPDX-License-Identifier: Apache-2.0
// Wrappers for Flow's entry points: each runs `api`, takes the rule lock and validates a handle.
#pragma once

#include "libs/flow/api/lower/pipe.hpp"

namespace softdpu::flow {

// These need the rule lock, and fail for a handle that is not live.
inline Status check_port(const doca_flow_port* handle) {
    for (const auto& [id, port] : FlowLibrary::get().ports()) {
        if (&api_port(*port) == handle) return DOCA_SUCCESS;
    }
    return fail(DOCA_ERROR_INVALID_VALUE, "the port is not one that is started");
}

/// Gives the port that has the handle's pipes, queues and resources: its own, or for a representor its switch's.
inline Status find_owner(const doca_flow_port* handle, ApiPort*& owner) {
    SOFTDPU_TRY(check_port(handle));
    Port& named = self(const_cast<doca_flow_port*>(handle));
    if (named.proxy().is_stopped()) return fail(DOCA_ERROR_BAD_STATE, "the switch of {} has stopped", describe(named));
    owner = &api_port(named.proxy());
    return DOCA_SUCCESS;
}

inline Status check_pipe(const doca_flow_pipe* handle) {
    if (FlowLibrary::get().has_pipe(handle)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the pipe was destroyed, or never created");
}

template <class Body>
Status locked(ApiCall call, Body&& body) {
    return api(call, [&] {
        SOFTDPU_TRY(FlowLibrary::check_caller());
        Lock lock(FlowLibrary::rule_lock);
        return body(lock);
    });
}

/// For a call that changes no port, pipe or resource, and so runs beside others.
template <class Body>
Status shared(ApiCall call, Body&& body) {
    return api(call, [&] {
        SOFTDPU_TRY(FlowLibrary::check_caller());
        QueueLock lock;
        return body(lock);
    });
}

/// `locked` for a call that cleans up, which in a forked child checks its arguments and does nothing else.
template <class Body>
Status cleaning_up(ApiCall call, Body&& body) {
    return FlowLibrary::inherited() ? api(call, [] {}) : locked(call, body);
}

/// `body` gets the owner of the port's pipes.
template <class Body>
Status with_port(ApiCall call, const doca_flow_port* port, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) {
        ApiPort* owner = nullptr;
        SOFTDPU_TRY(find_owner(port, owner));
        return body(*owner);
    });
}

template <class Body>
Status with_pipe(ApiCall call, doca_flow_pipe* pipe, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) {
        SOFTDPU_TRY(check_pipe(pipe));
        const auto scope = self(pipe).log_scope();
        return body(self(pipe));
    });
}

/// Runs `body` with the lock of a queue of connection tracking, unless the port has no pipe for that.
template <class Body>
Status with_tracker(QueueLock& lock, Port& port, uint16_t queue, Body&& body) {
    if (port.tracking_pipe() == nullptr) return DOCA_SUCCESS;
    // A callback may destroy the pipe, or stop its port.
    const Ref pipe(static_cast<ApiPipe*>(port.tracking_pipe()));
    SOFTDPU_TRY(pipe->tracking->tracker.check_queue(queue));
    lock.take(port.queue(queue));
    body(pipe->tracking->tracker, lock);
    lock.unlock();
    return DOCA_SUCCESS;
}

/// Defines a setter that stores any value in a member of a configuration object.
#define FLOW_SETTER_SHIM(Config, name, Type, member)                  \
    doca_error_t Config##_set_##name(Config* cfg, Type value) {       \
        return api(NON_NULL(cfg), [&] { self(cfg).member = value; }); \
    }

}  // namespace softdpu::flow
