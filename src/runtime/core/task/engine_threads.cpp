// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/engine_threads.hpp"

#include <pthread.h>
#include <unistd.h>

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/core/task/context.hpp"

namespace softdpu {
namespace {

constinit std::atomic<EngineThreads*> shared_engine_threads{nullptr};

[[gnu::destructor]] void shut_down_engine_threads() {
    if (EngineThreads* threads = shared_engine_threads) threads->shut_down();
}

}  // namespace

EngineThreads& EngineThreads::instance() {
    // A forked child has none of its parent's threads, and must not inherit their jobs.
    const auto is_usable = [](const EngineThreads* threads) {
        return threads != nullptr && !threads->origin_.inherited();
    };
    if (!is_usable(shared_engine_threads)) [[unlikely]] {
        static constinit ProcessMutex making;
        const MutexLock lock(making);
        if (!is_usable(shared_engine_threads)) keep_forever(shared_engine_threads = new EngineThreads);
    }
    return *shared_engine_threads;
}

EngineThreads::EngineThreads() {
    ::sem_init(&job_count_, 0, 0);
    ::sem_init(&started_, 0, 0);
}

void EngineThreads::grow(uint32_t count) {
    const MutexLock lock(mutex_);
    for (; count_ < count; ++count_) {
        threads_.reserve(count);
        threads_.push_back(start_thread("softdpu-engine", [this] { thread_main(); }));
        // A thread allocates as it starts, which must be over before the program's hot path begins.
        TEMP_FAILURE_RETRY(::sem_wait(&started_));
    }
}

void EngineThreads::post(Task& task) {
    resume();
    mark_released(&task);
    for (uint32_t part = 0; part < task.part_count_; ++part) {
        if (count_ > 0 && jobs_.try_push({&task, part})) {
            ::sem_post(&job_count_);
        } else {
            run({&task, part});
        }
    }
}

void EngineThreads::wait_for_job() {
    constexpr int kSpins = 512;  // Some microseconds: about the cost of sleeping and being woken.
    for (int spin = 0; spin < kSpins; ++spin) {
        if (::sem_trywait(&job_count_) == 0) return;
        cpu_relax();
    }
    TEMP_FAILURE_RETRY(::sem_wait(&job_count_));
}

void EngineThreads::thread_main() {
    const CallScope scope("engine thread");
    ::sem_post(&started_);
    while (true) {
        wait_for_job();
        if (shut_down_) return;
        for (++busy_; paused_; ++busy_) {
            --busy_;
            if (shut_down_) return;
            ::usleep(1000);
        }
        run_next();
        --busy_;
    }
}

void EngineThreads::pause_for_exit() {
    if (origin_.inherited()) return;
    paused_ = true;
    // Bounded, because a task may be waiting for an exporter that is suspended.
    const auto deadline = RunClock::now() + std::chrono::seconds(2);
    while (busy_ != 0 && RunClock::now() < deadline) ::usleep(100);
}

void EngineThreads::shut_down() {
    if (origin_.inherited()) return;
    const MutexLock lock(mutex_);
    shut_down_ = true;
    paused_ = true;
    for (size_t i = 0; i < threads_.size(); ++i) ::sem_post(&job_count_);
    timespec deadline{};
    ::clock_gettime(CLOCK_REALTIME, &deadline);
    ++deadline.tv_sec;
    for (std::thread& thread : threads_) ::pthread_timedjoin_np(thread.native_handle(), nullptr, &deadline);
}

bool EngineThreads::try_run_part() {
    resume();
    // `shut_down` posts the semaphore without queueing a job, so such a count is put back.
    if (count_ < cpu_count_ || ::sem_trywait(&job_count_) != 0) return false;
    if (shut_down_) return ::sem_post(&job_count_), false;
    run_next();
    return true;
}

void EngineThreads::run_next() {
    TaskPart job{};
    while (!jobs_.try_pop(job)) cpu_relax();  // An earlier push is not yet complete.
    run(job);
}

void EngineThreads::run(TaskPart job) {
    Task& task = *job.task;
    mark_acquired(&task);
    const SubjectScope subject(task.kind());
    const bool begun = task.decide(Task::RunState::kStarted) == Task::RunState::kStarted;
    const Status status = begun ? task.execute(job.part, task.part_count_) : DOCA_ERROR_IO_FAILED;
    if (status != DOCA_SUCCESS) {
        task.parts_status_.store(status);
        task.save_error(status);
    }
    // Once no part is left the program may destroy everything, so the engine is pinned first.
    const ProgressEngine::Pin engine(*task.context().engine());
    mark_released(&task);
    if (--task.parts_left_ == 0) engine->wake();
}

}  // namespace softdpu
