// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <semaphore.h>

#include <atomic>
#include <vector>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mpmc_ring.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/base/thread.hpp"
#include "runtime/core/task/task.hpp"

namespace softdpu {

/// The threads that execute tasks when SOFTDPU_THREADS is above 0. All contexts share them. They sleep when idle, block
/// all signals, and last until the process ends. They pause when `exit` begins, to keep off the program's memory, and
/// resume only if the program goes on using tasks.
class EngineThreads {
public:
    static EngineThreads& instance();

    /// Starts threads until there are at least `count`.
    void grow(uint32_t count);

    /// Queues each part of the task. The last to finish wakes the progress engine. Neither allocates nor locks.
    void post(Task& task);

    /// For a thread that polls for a result. If there is an engine thread for every CPU, the caller is displacing one,
    /// so it runs a queued part itself. Returns whether it did.
    bool try_run_part();

    /// Joins the threads as this library is unloaded. Otherwise valgrind would report them as the program's leak.
    void shut_down();

private:
    struct TaskPart {
        Task* task;
        uint32_t part;
    };

    EngineThreads();
    void thread_main();
    void wait_for_job();
    void run_next();
    void pause_for_exit();
    void resume() {
        if (paused_.load(std::memory_order_relaxed)) paused_ = false;
    }
    static void run(TaskPart job);

    MpmcRing<TaskPart, 4096> jobs_;
    sem_t job_count_{};
    sem_t started_{};
    uint32_t cpu_count_ = usable_cpu_count();
    Mutex mutex_;
    std::vector<std::thread> threads_ SOFTDPU_GUARDED_BY(mutex_);
    std::atomic<uint32_t> count_{0};
    std::atomic<uint32_t> busy_{0};
    std::atomic<bool> paused_{false};
    std::atomic<bool> shut_down_{false};
    OwnerProcess origin_;
    Hook at_exit_{ProcessEvent::kExitBegins, [this] { pause_for_exit(); }};
};

}  // namespace softdpu
