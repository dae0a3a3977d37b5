// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/requests.hpp"

#include <sched.h>

#include <algorithm>

#include "services/urom/mpi/offload/binding.hpp"

namespace softdpu::urom::mpi {
namespace {

Mutex requests_mutex;
auto& tasks_by_request SOFTDPU_GUARDED_BY(requests_mutex) = *new std::unordered_map<MPI_Request, TaskRef>;
std::atomic<size_t> live_requests = 0;

int query_request(void* /*task*/, MPI_Status* status) {
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    status->MPI_ERROR = MPI_SUCCESS;
    PMPI_Status_set_cancelled(status, 0);
    return PMPI_Status_set_elements(status, MPI_BYTE, 0);
}

int free_request(void* task) {
    decltype(tasks_by_request.extract(MPI_REQUEST_NULL)) dropped_without_the_lock;
    const MutexLock lock(requests_mutex);
    dropped_without_the_lock = tasks_by_request.extract(static_cast<Task*>(task)->request);
    --live_requests;
    return MPI_SUCCESS;
}

/// MPI does not let a collective or a one-sided operation be cancelled.
int ignore_cancel(void* /*task*/, int /*is_complete*/) { return MPI_SUCCESS; }

bool has_nothing_to_poll() { return live_requests.load(std::memory_order_relaxed) == 0; }

/// The requests of one wait or test call.
class RequestSet {
public:
    RequestSet(const MPI_Request* requests, int count)
        : requests_(requests, requests != nullptr ? std::max(count, 0) : 0) {
        MutexLock lock(requests_mutex);
        for (size_t index = 0; index < requests_.size(); ++index) {
            const auto found = tasks_by_request.find(requests_[index]);
            if (found == tasks_by_request.end()) {
                has_mpis_own_ |= requests_[index] != MPI_REQUEST_NULL;
                continue;
            }
            offloaded_.emplace_back(static_cast<int>(index), found->second);
            bytes_ += found->second->bytes;
        }
        lock.unlock();
        if (!offloaded_.empty()) Engine::instance().poll();
    }

    /// Returns once MPI's own wait call cannot block on a task. `test` is for the work that MPI has meanwhile, and says
    /// whether the wait call is over.
    void await(bool needs_all, auto test) const {
        if (offloaded_.empty()) return;
        const auto has_ended = [](const auto& entry) { return entry.second->has_ended.load(); };
        const auto is_ready = [&] {
            return needs_all ? std::ranges::all_of(offloaded_, has_ended) : std::ranges::any_of(offloaded_, has_ended);
        };
        Engine& engine = Engine::instance();
        if (!has_mpis_own_) return engine.wait_until(is_ready, bytes_);
        while (!is_ready() && !test()) {
            ::sched_yield();
            engine.poll();
        }
    }

    /// For a call that ends one request: reports that one's failure.
    int result_of_one(int code) const {
        for (const auto& [index, task] : offloaded_) {
            if (code == MPI_SUCCESS && has_just_failed(index, *task)) return task->owner->raise(*task->failure);
        }
        return code;
    }

    /// For a call that has ended `count` requests: those at `indexes`, or all if that is null.
    int result_of_many(int code, int count, const int* indexes, MPI_Status* statuses) const {
        for (const auto& [index, task] : offloaded_) {
            if ((code != MPI_SUCCESS && code != MPI_ERR_IN_STATUS) || !has_just_failed(index, *task)) continue;
            const int error = task->owner->raise(*task->failure);
            if (statuses != MPI_STATUSES_IGNORE) {
                for (int i = 0; i < count && code == MPI_SUCCESS; ++i) statuses[i].MPI_ERROR = MPI_SUCCESS;
                statuses[indexes != nullptr ? std::find(indexes, indexes + count, index) - indexes : index].MPI_ERROR =
                    error;
            }
            code = MPI_ERR_IN_STATUS;
        }
        return code;
    }

private:
    bool has_just_failed(int index, const Task& task) const {
        return requests_[index] == MPI_REQUEST_NULL && task.failure;
    }

    std::span<const MPI_Request> requests_;
    std::vector<std::pair<int, TaskRef>> offloaded_;
    bool has_mpis_own_ = false;
    uint64_t bytes_ = 0;
};

int wait_one(auto call, MPI_Request* request, MPI_Status* status) {
    if (has_nothing_to_poll()) return call(request, status);
    const RequestSet set(request, 1);
    int code = MPI_SUCCESS;
    int is_over = 0;
    set.await(true, [&] { return (code = own::Test(request, &is_over, status)) != MPI_SUCCESS || is_over != 0; });
    return set.result_of_one(code != MPI_SUCCESS || is_over != 0 ? code : call(request, status));
}

int wait_all(auto call, int count, MPI_Request* requests, MPI_Status* statuses) {
    if (has_nothing_to_poll()) return call(count, requests, statuses);
    const RequestSet set(requests, count);
    int code = MPI_SUCCESS;
    int is_over = 0;
    set.await(true, [&] {
        return (code = own::Testall(count, requests, &is_over, statuses)) != MPI_SUCCESS || is_over != 0;
    });
    if (code == MPI_SUCCESS && is_over == 0) code = call(count, requests, statuses);
    return set.result_of_many(code, count, nullptr, statuses);
}

int wait_any(auto call, int count, MPI_Request* requests, int* index, MPI_Status* status) {
    if (has_nothing_to_poll()) return call(count, requests, index, status);
    const RequestSet set(requests, count);
    int code = MPI_SUCCESS;
    int is_over = 0;
    set.await(false, [&] {
        return (code = own::Testany(count, requests, index, &is_over, status)) != MPI_SUCCESS || is_over != 0;
    });
    return set.result_of_one(code != MPI_SUCCESS || is_over != 0 ? code : call(count, requests, index, status));
}

int wait_some(auto call, int count, MPI_Request* requests, int* ended, int* indexes, MPI_Status* statuses) {
    if (has_nothing_to_poll() || ended == nullptr) return call(count, requests, ended, indexes, statuses);
    const RequestSet set(requests, count);
    int code = MPI_SUCCESS;
    *ended = 0;
    set.await(false, [&] {
        return (code = own::Testsome(count, requests, ended, indexes, statuses)) != MPI_SUCCESS || *ended != 0;
    });
    if (code == MPI_SUCCESS && *ended == 0) code = call(count, requests, ended, indexes, statuses);
    return set.result_of_many(code, *ended, indexes, statuses);
}

int test_one(auto call, MPI_Request* request, int* flag, MPI_Status* status) {
    if (has_nothing_to_poll()) return call(request, flag, status);
    const RequestSet set(request, 1);
    return set.result_of_one(call(request, flag, status));
}

int test_all(auto call, int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
    if (has_nothing_to_poll()) return call(count, requests, flag, statuses);
    const RequestSet set(requests, count);
    return set.result_of_many(call(count, requests, flag, statuses), count, nullptr, statuses);
}

int test_any(auto call, int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
    if (has_nothing_to_poll()) return call(count, requests, index, flag, status);
    const RequestSet set(requests, count);
    return set.result_of_one(call(count, requests, index, flag, status));
}

int test_some(auto call, int count, MPI_Request* requests, int* ended, int* indexes, MPI_Status* statuses) {
    if (has_nothing_to_poll() || ended == nullptr) return call(count, requests, ended, indexes, statuses);
    const RequestSet set(requests, count);
    const int code = call(count, requests, ended, indexes, statuses);
    return set.result_of_many(code, *ended, indexes, statuses);
}

int get_status(auto call, MPI_Request request, int* flag, MPI_Status* status) {
    if (has_nothing_to_poll()) return call(request, flag, status);
    Engine::instance().poll();
    const int code = call(request, flag, status);
    if (code != MPI_SUCCESS || *flag == 0) return code;
    // The program may now read its buffers, so it must hear of a failure here too.
    MutexLock lock(requests_mutex);
    const auto found = tasks_by_request.find(request);
    const TaskRef task = found != tasks_by_request.end() ? found->second : nullptr;
    lock.unlock();
    return task != nullptr && task->failure ? task->owner->raise(*task->failure) : code;
}

}  // namespace

void launch(const TaskRef& task, std::vector<Step> steps, MPI_Request* request) {
    if (request == nullptr) throw MpiFailure{MPI_ERR_REQUEST, "the pointer to the request is null"};
    require_success(PMPI_Grequest_start(query_request, free_request, ignore_cancel, task.get(), &task->request));
    *request = task->request;
    {
        const MutexLock lock(requests_mutex);
        tasks_by_request[task->request] = task;
        ++live_requests;
    }
    Engine::instance().start(task, std::move(steps));
}

void bind_requests(Bindings& bindings) {
    SOFTDPU_BIND(Wait, wait_one)
    SOFTDPU_BIND(Waitall, wait_all)
    SOFTDPU_BIND(Waitany, wait_any)
    SOFTDPU_BIND(Waitsome, wait_some)
    SOFTDPU_BIND(Test, test_one)
    SOFTDPU_BIND(Testall, test_all)
    SOFTDPU_BIND(Testany, test_any)
    SOFTDPU_BIND(Testsome, test_some)
    SOFTDPU_BIND(Request_get_status, get_status)
}

}  // namespace softdpu::urom::mpi
