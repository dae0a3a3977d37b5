// SPDX-License-Identifier: Apache-2.0
// The rank's one door to softdpu/urom_ops.h, for all of its threads: it starts tasks, and ends them when they are
// polled. Workers need no polling to go on. No MPI function is called under the lock, since MPI may call back.
#pragma once

#include <softdpu/urom_ops.h>

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/base/mutex.hpp"
#include "runtime/base/run_clock.hpp"
#include "services/urom/mpi/offload/errors.hpp"

namespace softdpu::urom::mpi {

/// Starts one UROM operation.
using Step = std::function<doca_error_t(softdpu_urom_request*)>;

/// The work of one MPI call.
struct Task {
    std::shared_ptr<const ErrorHandlerOwner> owner;  ///< It also keeps the subgroup alive.
    uint64_t bytes = 0;
    bool is_transfer = false;  ///< Its steps end whatever the other ranks' programs do.
    /// Runs after the last step has ended, whether or not one has failed.
    std::function<void(const Task&)> on_end{};
    MPI_Request beside = MPI_REQUEST_NULL;   ///< A part of the work that MPI does.
    MPI_Request request = MPI_REQUEST_NULL;  ///< The program's, if it has one.
    std::optional<MpiFailure> failure{};
    size_t open_steps = 0;
    std::atomic<bool> has_ended = false;
};
using TaskRef = std::shared_ptr<Task>;

class Engine {
public:
    static constexpr uint32_t kMaxRequests = 4096;

    static Engine& instance();

    /// `idle` is a communicator that no message ever uses.
    void open(softdpu_urom_group* group, MPI_Comm idle);
    /// Destroys the group and its subgroups.
    void close();

    /// Makes the subgroup if `group` is null. Throws if that fails.
    softdpu_urom_group* subgroup(softdpu_urom_group*& group, std::span<const uint32_t> ranks, uint64_t id);
    void destroy_subgroup(softdpu_urom_group* group);

    /// Waits for room in the daemon's queue only while transfers are about to make some. If the queue is full of
    /// collectives, a thread starts the steps later, since the program may block in MPI meanwhile.
    void start(const TaskRef& task, std::vector<Step> steps);
    void poll();
    /// Lets MPI move its own messages, which another rank may be waiting for.
    void let_mpi_progress() const;
    /// Polls until `is_done` holds. `bytes` tells how long that may take.
    void wait_until(const std::function<bool()>& is_done, uint64_t bytes);
    /// Starts the task, waits for its end, and throws its failure.
    void run(const TaskRef& task, std::vector<Step> steps);

private:
    void take_results(std::vector<TaskRef>& ended) SOFTDPU_REQUIRES(mutex_);
    void feed_queue();
    void start_backlog(std::vector<TaskRef>& ended) SOFTDPU_REQUIRES(mutex_);
    void end_step(TaskRef task, doca_error_t status, std::vector<TaskRef>& ended) SOFTDPU_REQUIRES(mutex_);
    void end_tasks(std::vector<TaskRef> ended);
    /// Lets MPI progress, and returns whether it seems to have work of its own.
    bool mpi_is_busy() const;
    void sleep(RunClock::duration longest);

    Mutex mutex_;
    softdpu_urom_group* group_ SOFTDPU_GUARDED_BY(mutex_) = nullptr;
    std::set<softdpu_urom_group*> subgroups_ SOFTDPU_GUARDED_BY(mutex_);
    std::deque<std::pair<TaskRef, Step>> backlog_ SOFTDPU_GUARDED_BY(mutex_);
    std::unordered_map<softdpu_urom_request, TaskRef> running_ SOFTDPU_GUARDED_BY(mutex_);
    /// Tasks whose steps have ended, for the next `poll`: MPI's part goes on, or the feeding thread found them.
    std::vector<TaskRef> ending_ SOFTDPU_GUARDED_BY(mutex_);
    bool is_feeding_ SOFTDPU_GUARDED_BY(mutex_) = false;
    std::atomic<bool> has_backlog_ = false;
    std::atomic<uint32_t> running_transfers_ = 0;
    std::atomic<MPI_Comm> idle_ = MPI_COMM_NULL;
};

}  // namespace softdpu::urom::mpi
