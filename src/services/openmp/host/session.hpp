// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/condition.hpp"
#include "services/openmp/device_process.hpp"
#include "services/openmp/host/lane.hpp"

namespace softdpu::openmp {

/// This program's device process, and the lanes to it. Thread-safe.
class Session {
public:
    /// With SOFTDPU_NODE it asks that node's `softdpu omp-service`; otherwise it starts the process itself.
    explicit Session(uint16_t machine);

    /// A lane that no other thread is using. Threads take turns when no more can be opened.
    class Lease {
    public:
        explicit Lease(Session& session);
        Lease(const Lease&) = delete;
        Lease& operator=(const Lease&) = delete;
        ~Lease();
        HostLane& operator*() const { return *lane_; }
        HostLane* operator->() const { return lane_; }

    private:
        Session& session_;
        HostLane* lane_ = nullptr;
    };

    /// After a Disconnected: why, and what to do about it.
    std::string explain_end();
    /// Has the device process end, and waits for that.
    void close();
    /// The same at the program's exit. Unless work is in flight, the device runs its destructors first. Gives how the
    /// device ended, if that was a failure.
    std::optional<std::string> finish();

private:
    std::optional<std::string> finish_device() SOFTDPU_REQUIRES(mutex_);
    HostLane* open_lane() SOFTDPU_REQUIRES(mutex_);
    void disconnect() SOFTDPU_REQUIRES(mutex_);
    std::string describe_loss() SOFTDPU_REQUIRES(mutex_);
    void ask_service(uint16_t machine, const std::string& node);

    std::optional<DeviceProcess> process_;
    std::optional<Stream> service_;
    std::string device_name_;
    Mutex mutex_;
    Condition lane_returned_;
    std::vector<std::unique_ptr<HostLane>> lanes_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<HostLane*> free_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::openmp
