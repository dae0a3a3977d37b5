// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <condition_variable>

#include "runtime/base/mutex.hpp"
#include "services/openmp/common/device_process.hpp"
#include "services/openmp/host/command_queue.hpp"

namespace softdpu::openmp {

/// This program's device process, and the command queues to it. Thread-safe.
class DeviceConnection {
public:
    /// With SOFTDPU_NODE it asks that node's `softdpu omp-service`; otherwise it starts the process itself.
    explicit DeviceConnection(uint16_t machine);

    /// Holds a queue for one thread. Threads take turns when no more can be opened.
    class QueueLease {
    public:
        explicit QueueLease(DeviceConnection& connection);
        QueueLease(const QueueLease&) = delete;
        QueueLease& operator=(const QueueLease&) = delete;
        ~QueueLease();
        CommandQueue& operator*() const { return *queue_; }
        CommandQueue* operator->() const { return queue_; }

    private:
        DeviceConnection& connection_;
        CommandQueue* queue_ = nullptr;
    };

    /// After a `disconnect_error()`: the cause, and what to do about it.
    std::string explain_disconnect();
    /// Disconnects, which ends the device process, and waits for that.
    void close();
    /// `close` at the program's exit. Unless work is in flight, the device runs its destructors first. Returns how the
    /// device ended, if that was a failure.
    std::optional<std::string> finish();

private:
    std::optional<std::string> finish_device() SOFTDPU_REQUIRES(mutex_);
    CommandQueue* open_queue() SOFTDPU_REQUIRES(mutex_);
    void disconnect() SOFTDPU_REQUIRES(mutex_);
    std::string describe_disconnect() SOFTDPU_REQUIRES(mutex_);
    void ask_service(uint16_t machine, const std::string& node);

    std::optional<DeviceProcess> process_;
    std::optional<ComchStream> service_;
    std::string device_name_;
    Mutex mutex_;
    std::condition_variable_any queue_returned_;
    std::vector<std::unique_ptr<CommandQueue>> queues_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<CommandQueue*> free_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::openmp
