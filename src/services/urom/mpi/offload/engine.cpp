// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/engine.hpp"

#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <ctime>

#include "runtime/base/thread.hpp"
#include "services/urom/mpi/offload/binding.hpp"

namespace softdpu::urom::mpi {
namespace {

using namespace std::chrono_literals;

/// Up to this size an operation takes about as long as a sleep and a wake-up, so the host spins for it at first.
constexpr uint64_t kSpinBytes = 64 << 10;
constexpr auto kSpinTime = 50us;
/// MPI has no descriptor to sleep on, and another rank may be waiting for it to take a message. So a host wakes up to
/// let it progress, and does so less often the longer it finds nothing to do.
constexpr auto kFirstSleep = 1ms;
constexpr auto kLongestSleep = 4ms;

/// Each waking costs about 15 us, so the first sleep outlasts the operation on a machine that moves 2 GB a second.
RunClock::duration time_to_move(uint64_t bytes) {
    return std::clamp<RunClock::duration>(std::chrono::nanoseconds(bytes / 2), kFirstSleep, 50ms);
}

std::chrono::nanoseconds thread_time() {
    timespec now{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

Engine& Engine::instance() {
    static Engine& lasting = *new Engine;
    return lasting;
}

void Engine::open(softdpu_urom_group* group, MPI_Comm idle) {
    const MutexLock lock(mutex_);
    group_ = group;
    idle_ = idle;
}

void Engine::close() {
    const MutexLock lock(mutex_);
    idle_ = MPI_COMM_NULL;
    for (softdpu_urom_group* group : std::exchange(subgroups_, {})) std::ignore = softdpu_urom_group_destroy(group);
    if (group_ != nullptr) std::ignore = softdpu_urom_group_destroy(std::exchange(group_, nullptr));
}

softdpu_urom_group* Engine::subgroup(softdpu_urom_group*& group, std::span<const uint32_t> ranks, uint64_t id) {
    const MutexLock lock(mutex_);
    if (group_ == nullptr) throw MpiFailure{MPI_ERR_OTHER, "MPI has been finalized"};
    if (group != nullptr) return group;
    const doca_error_t status =
        softdpu_urom_subgroup_create(group_, ranks.data(), static_cast<uint32_t>(ranks.size()), id, &group);
    if (status != DOCA_SUCCESS) throw MpiFailure::of(status);
    subgroups_.insert(group);
    return group;
}

void Engine::destroy_subgroup(softdpu_urom_group* group) {
    const MutexLock lock(mutex_);
    if (subgroups_.erase(group) != 0) std::ignore = softdpu_urom_group_destroy(group);
}

void Engine::start(const TaskRef& task, std::vector<Step> steps) {
    std::vector<TaskRef> ended;
    {
        const MutexLock lock(mutex_);
        if (group_ == nullptr) {
            task->failure = {MPI_ERR_OTHER, "MPI has been finalized"};
            steps.clear();
        }
        if (steps.empty()) ended.push_back(task);
        task->open_steps = steps.size();
        for (Step& step : steps) backlog_.emplace_back(task, std::move(step));
        start_backlog(ended);
    }
    end_tasks(std::move(ended));
    if (!has_backlog_) return;
    wait_until([this] { return !has_backlog_ || running_transfers_ == 0; }, 0);
    const MutexLock lock(mutex_);
    if (has_backlog_ && !std::exchange(is_feeding_, true))
        start_thread("softdpu-mpi", [this] { feed_queue(); }).detach();
}

// It calls no MPI function, so MPI need not allow threads.
void Engine::feed_queue() {
    for (;; ::usleep(200)) {
        const MutexLock lock(mutex_);
        take_results(ending_);
        is_feeding_ = group_ != nullptr && !backlog_.empty();
        if (!is_feeding_) return;
    }
}

void Engine::start_backlog(std::vector<TaskRef>& ended) {
    for (; !backlog_.empty() && running_.size() < kMaxRequests; backlog_.pop_front()) {
        auto& [task, step] = backlog_.front();
        softdpu_urom_request request = 0;
        const doca_error_t status = step(&request);
        if (status == DOCA_ERROR_AGAIN) break;
        if (status == DOCA_SUCCESS) {
            if (task->is_transfer) ++running_transfers_;
            running_.emplace(request, std::move(task));
        } else {
            end_step(std::move(task), status, ended);
        }
    }
    has_backlog_ = !backlog_.empty();
}

void Engine::end_step(TaskRef task, doca_error_t status, std::vector<TaskRef>& ended) {
    if (status != DOCA_SUCCESS && !task->failure) task->failure = MpiFailure::of(status);
    if (--task->open_steps == 0) ended.push_back(std::move(task));
}

void Engine::take_results(std::vector<TaskRef>& ended) {
    if (group_ == nullptr) return;
    while (!running_.empty()) {
        softdpu_urom_request request = 0;
        const doca_error_t status = softdpu_urom_test_any(group_, &request);
        if (request == 0) break;
        TaskRef task = std::move(running_.extract(request).mapped());
        if (task->is_transfer) --running_transfers_;
        end_step(std::move(task), status, ended);
    }
    start_backlog(ended);
}

void Engine::poll() {
    std::vector<TaskRef> ended;
    {
        const MutexLock lock(mutex_);
        ended.swap(ending_);
        take_results(ended);
    }
    end_tasks(std::move(ended));
}

void Engine::end_tasks(std::vector<TaskRef> ended) {
    for (TaskRef& task : ended) {
        int is_complete = 1;
        // Even after a failure, MPI's part may write to the buffer until it has ended.
        if (task->beside != MPI_REQUEST_NULL &&
            own::Test(&task->beside, &is_complete, MPI_STATUS_IGNORE) != MPI_SUCCESS) {
            task->failure = {MPI_ERR_OTHER, "the part that MPI did has failed"};
        } else if (is_complete == 0) {
            const MutexLock lock(mutex_);
            ending_.push_back(std::move(task));
            continue;
        }
        if (task->on_end) std::exchange(task->on_end, {})(*task);
        if (task->request != MPI_REQUEST_NULL) PMPI_Grequest_complete(task->request);
        task->has_ended = true;
    }
}

void Engine::let_mpi_progress() const {
    int has_message = 0;
    const MPI_Comm idle = idle_;
    if (idle != MPI_COMM_NULL) PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, idle, &has_message, MPI_STATUS_IGNORE);
}

// MPI does not say whether it has moved data, but that takes it far longer than a look at empty queues. The first look
// after a sleep is slow anyway, so a second one is timed.
bool Engine::mpi_is_busy() const {
    static constexpr auto kBusy = 5us;
    const auto is_slow = [this] {
        const std::chrono::nanoseconds before = thread_time();
        let_mpi_progress();
        return thread_time() - before > kBusy;
    };
    if (!is_slow()) return false;
    return is_slow();
}

void Engine::sleep(RunClock::duration longest) {
    pollfd event{-1, POLLIN, 0};
    {
        const MutexLock lock(mutex_);
        if (!ending_.empty() || softdpu_urom_arm(group_, &event.fd) != DOCA_SUCCESS) longest = {};
    }
    const timespec time{0, longest / 1ns};
    longest.count() > 0 ? ::ppoll(&event, 1, &time, nullptr) : ::sched_yield();
}

void Engine::wait_until(const std::function<bool()>& is_done, uint64_t bytes) {
    const RunClock::time_point spin_until = RunClock::now() + (bytes <= kSpinBytes ? kSpinTime : 0us);
    RunClock::duration next_sleep = time_to_move(bytes);
    let_mpi_progress();
    for (bool has_slept = false;;) {
        poll();
        if (is_done()) return;
        if (RunClock::now() < spin_until) {
            ::sched_yield();
        } else if (has_slept && mpi_is_busy()) {
            next_sleep = kFirstSleep / 8;
        } else {
            sleep(next_sleep);
            next_sleep = std::min<RunClock::duration>(2 * next_sleep, kLongestSleep);
            has_slept = true;
        }
    }
}

void Engine::run(const TaskRef& task, std::vector<Step> steps) {
    start(task, std::move(steps));
    wait_until([&] { return task->has_ended.load(); }, task->bytes);
    if (task->failure) throw MpiFailure(*task->failure);
}

}  // namespace softdpu::urom::mpi
