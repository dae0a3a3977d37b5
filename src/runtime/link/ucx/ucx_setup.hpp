// SPDX-License-Identifier: Apache-2.0
// Sets UCX up for ordered active messages with wake-ups. This is a static library of its own, softdpu_ucx_setup, so
// that the runtime does not link UCX. Failures throw an Error.
#pragma once

#include <poll.h>
#include <ucp/api/ucp.h>

#include <string>

#include "runtime/base/error.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::link {

/// The error for a UCX call that failed. Its status is NO_MEMORY if /dev/shm is nearly full, and otherwise DRIVER.
Error ucx_error(ucs_status_t status, const char* call);

/// UCX's settings, read from the environment. Names lack the prefix "UCX_".
class UcxConfig {
public:
    UcxConfig();

    void set(const std::string& name, const std::string& value);
    /// Sets the value unless the user has.
    void set_default(const std::string& name, const std::string& value);
    /// The same for a setting of the TCP transport. The name also lacks "TCP_".
    void set_tcp_default(const std::string& name, const std::string& value);
    /// Call this if the context may use TCP, which would otherwise block in connect.
    void connect_without_blocking() { set_tcp_default("CONN_NB", "y"); }

    /// The caller owns the context. `shared` is for one whose workers run on different threads.
    ucp_context_h make_context(bool shared) const;

private:
    Owned<ucp_config_t, ucp_config_release> config_;
};

/// For a process that exits with a live worker: holds UCX's thread still for ever, since UCX's destructors free the
/// table of handlers that it reads. Gives up if that thread stays busy for kExitPause.
void park_ucx_thread();

enum class ArmResult : uint8_t {
    kBusy,   ///< There was work, so do not sleep yet.
    kArmed,  ///< The worker's descriptor becomes readable at the next event.
    kPoll,   ///< Try again shortly: UCX has no event for room in a shared-memory queue.
};

/// A UCP worker that passes each active message with id 0, whole, to one handler.
class UcxWorker {
public:
    UcxWorker(ucp_context_h context, ucs_thread_mode_t mode, ucp_am_recv_callback_t handler, void* argument,
              uint32_t handler_flags = 0);

    ucp_worker_h get() const { return worker_.get(); }
    int fd() const { return fd_; }
    /// The bytes with which a peer makes an endpoint to this worker. `network_only` leaves out shared memory.
    std::string address(bool network_only = false) const;

    /// Prepares to sleep on `fd`. `progress` drives the worker, and returns whether there was work.
    template <class Progress>
    ArmResult arm(const Progress& progress) {
        for (int attempt = 0; attempt < 4; ++attempt) {
            if (progress()) return ArmResult::kBusy;
            // The caller may watch only edges, so the descriptor must be quiet now.
            if (ucp_worker_arm(get()) == UCS_OK && !await(fd_, POLLIN, {})) return ArmResult::kArmed;
        }
        return ArmResult::kPoll;
    }

private:
    Owned<ucp_worker, ucp_worker_destroy> worker_;
    int fd_ = -1;
};

}  // namespace softdpu::link
