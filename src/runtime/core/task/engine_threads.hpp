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

/// The threads that execute tasks when SOFTDPU_THREADS is above 0. All contexts share them. They sleep when idle, take
/// no signals, and last until the process ends. From the start of an exit they keep off the program's memory, unless
/// it goes on using tasks.
class EngineThreads {
public:
    static EngineThreads& instance();

    /// Makes sure that there are at least `count`.
    void grow(uint32_t count);

    /// Has each part of the task executed, and wakes its progress engine after the last. Neither allocates nor locks.
    void post(Task& task);

    /// For a thread that polls for a result. If the engine threads could fill every CPU, it is keeping one of them off
    /// its CPU, and so does a waiting part in its place. Returns whether it did.
    bool stand_in();

    /// Ends the threads, once all that uses this library has ended. To valgrind, they would be a leak of the program's.
    void retire();

private:
    struct Job {
        Task* task;
        uint32_t part;
    };

    EngineThreads();
    void serve();
    void wait_for_job();
    void run_next();
    void pause_for_exit();
    void resume() {
        if (paused_.load(std::memory_order_relaxed)) paused_ = false;
    }
    static void run(Job job);

    MpmcRing<Job, 4096> jobs_;
    sem_t job_count_{};
    sem_t started_{};
    uint32_t cpu_count_ = usable_cpu_count();
    Mutex mutex_;
    std::vector<std::thread> threads_ SOFTDPU_GUARDED_BY(mutex_);
    std::atomic<uint32_t> count_{0};
    std::atomic<uint32_t> busy_{0};
    std::atomic<bool> paused_{false};
    std::atomic<bool> retired_{false};
    Origin origin_;
    Hook at_exit_{Moment::kExitBegins, [this] { pause_for_exit(); }};
};

}  // namespace softdpu
