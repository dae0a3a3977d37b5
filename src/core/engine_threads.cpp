// SPDX-License-Identifier: Apache-2.0
#include "core/engine_threads.hpp"

#include <pthread.h>

#include <new>

#include "base/thread.hpp"
#include "core/context.hpp"

namespace softdpu {

EngineThreads& EngineThreads::instance() {
    static EngineThreads& threads = []() -> EngineThreads& {
        // A forked child has none of the threads, and must not inherit their jobs or a held mutex.
        ::pthread_atfork(nullptr, nullptr, [] { new (&instance()) EngineThreads; });
        return *new EngineThreads;
    }();
    return threads;
}

EngineThreads::EngineThreads() {
    ::sem_init(&job_count_, 0, 0);
    ::sem_init(&started_, 0, 0);
}

void EngineThreads::grow(uint32_t count) {
    const std::lock_guard lock(mutex_);
    for (; count_ < count; ++count_) {
        start_thread("softdpu-engine", [this] { serve(); }).detach();
        // A thread allocates as it starts, which must be over before the program's hot path begins.
        while (::sem_wait(&started_) != 0) {
        }
    }
}

void EngineThreads::post(Task& task) {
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
    while (::sem_wait(&job_count_) != 0) {
    }
}

void EngineThreads::serve() {
    const CallScope scope("engine thread");
    ::sem_post(&started_);
    while (true) {
        wait_for_job();
        run_next();
    }
}

bool EngineThreads::stand_in() {
    if (count_ < cpu_count_ || ::sem_trywait(&job_count_) != 0) return false;
    run_next();
    return true;
}

void EngineThreads::run_next() {
    Job job{};
    while (!jobs_.try_pop(job)) cpu_relax();  // An earlier push is not yet complete.
    run(job);
}

void EngineThreads::run(Job job) {
    Task& task = *job.task;
    const SubjectScope subject(task.kind());
    const bool begun = task.settle(Task::Turn::kBegun) == Task::Turn::kBegun;
    const Status status = begun ? task.execute(job.part, task.part_count_) : DOCA_ERROR_IO_FAILED;
    if (status != DOCA_SUCCESS) task.parts_status_ = status;
    // Once no part is left the program may destroy everything, so the engine is pinned first.
    const ProgressEngine::Pin engine(*task.context().engine());
    if (--task.parts_left_ == 0) engine->wake();
}

}  // namespace softdpu
