// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/window.hpp"

#include <fmt/core.h>

#include "services/urom/mpi/offload/job.hpp"
#include "services/urom/mpi/offload/memory.hpp"

namespace softdpu::urom::mpi {
namespace {

constexpr int kPostTag = 1;
constexpr int kCompleteTag = 2;

/// An attribute's value points to one of these.
using WindowRef = std::shared_ptr<Window>;

std::atomic<int> window_key = MPI_KEYVAL_INVALID;

int drop_window(MPI_Win /*handle*/, int /*key*/, void* value, void* /*state*/) {
    delete static_cast<WindowRef*>(value);
    return MPI_SUCCESS;
}

[[noreturn]] void fail_sync(const std::string& why) { throw MpiFailure{MPI_ERR_RMA_SYNC, why}; }

/// Unlike MPI's own wait, it leaves the cores to the workers.
void await_messages(std::vector<MPI_Request>& requests) {
    int is_complete = 0;
    while (is_complete == 0) {
        require_success(
            own::Testall(static_cast<int>(requests.size()), requests.data(), &is_complete, MPI_STATUSES_IGNORE));
        if (is_complete != 0) break;
        Engine::instance().poll();
        ::sched_yield();
    }
    requests.clear();
}

}  // namespace

Window* Window::of(MPI_Win handle) {
    WindowRef* value = nullptr;
    int is_known = 0;
    const int key = window_key.load(std::memory_order_relaxed);
    if (key != MPI_KEYVAL_INVALID && handle != MPI_WIN_NULL)
        own::Win_get_attr(handle, key, static_cast<void*>(&value), &is_known);
    return is_known != 0 ? value->get() : nullptr;
}

int Window::adopt(MPI_Win handle, MPI_Comm comm, void* base, Target own, void* allocated) {
    static std::once_flag once;
    std::call_once(once, [] {
        int key = MPI_KEYVAL_INVALID;
        PMPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, drop_window, &key, nullptr);
        window_key = key;
    });
    const auto window = std::make_shared<Window>(handle, comm, allocated);
    PMPI_Win_set_attr(handle, window_key, new WindowRef(window));
    return window->guard([&] {
        require_success(own::Allgather(&own, 2, MPI_INT64_T, window->targets_.data(), 2, MPI_INT64_T, comm));
        if (base == nullptr && own.size > 0) throw MpiFailure{MPI_ERR_BASE, "a window has a size and no memory"};
        window->group_ = window->ranks_->group();
        softdpu_urom_buffer buffer{
            base, static_cast<size_t>(own.size),
            DOCA_ACCESS_FLAG_RDMA_READ | DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC};
        window->run({std::bind_front(softdpu_urom_buffer_add, window->group_, &buffer, &window->buffer_)});
    });
}

Window::Window(MPI_Win handle, MPI_Comm comm, void* allocated)
    : handle_(handle),
      comm_(comm),
      ranks_(Communicator::of(comm)->shared_from_this()),
      allocated_(allocated),
      targets_(ranks_->size()),
      access_(ranks_->size()),
      open_transfers_(ranks_->size()) {}

Window::~Window() {
    // MPI frees at its end the windows that the program has not, whose memory must then stay.
    if (comm_ == MPI_COMM_NULL) free_shared(allocated_);
}

int Window::raise(const MpiFailure& failure) const {
    const int code = failure.code();
    const MPI_Win handle = handle_;
    handle != MPI_WIN_NULL ? PMPI_Win_call_errhandler(handle, code) : PMPI_Comm_call_errhandler(MPI_COMM_WORLD, code);
    return code;
}

void Window::check_no_epoch() const {
    if (started_ || exposure_ ||
        std::ranges::any_of(access_, [](const auto& access) { return access != Access::kNone; }))
        fail_sync("the window is freed within an epoch");
}

void Window::leave_workers() {
    // MPI_Finalize may call the program's attribute functions after the offload has ended.
    if (job.is_running)
        flush_and({}, [this](bool) { run({std::bind_front(softdpu_urom_buffer_remove, group_, buffer_)}); });
}

void Window::close() {
    PMPI_Comm_free(&comm_);
    handle_ = MPI_WIN_NULL;
}

void Window::run(std::vector<Step> steps, uint64_t bytes) {
    Engine::instance().run(std::make_shared<Task>(shared_from_this(), bytes), std::move(steps));
}

TaskRef Window::transfer_to(int rank, uint64_t bytes, std::function<void()> on_success) {
    auto task = std::make_shared<Task>(shared_from_this(), bytes, /*is_transfer=*/true);
    task->on_end = [this, rank, on_success = std::move(on_success)](const Task& ended) {
        if (!ended.failure) {
            on_success();
        } else if (const MutexLock lock(mutex_); !failure_) {
            failure_ = ended.failure;
        }
        open_bytes_ -= ended.bytes;
        --open_transfers_[rank];
        --all_open_transfers_;
    };
    open_bytes_ += bytes;
    ++open_transfers_[rank];
    ++all_open_transfers_;
    return task;
}

void Window::flush(std::optional<int> rank) {
    if (rank) check_rank(*rank);
    Engine::instance().wait_until([&] { return rank ? open_transfers_[*rank] == 0 : all_open_transfers_ == 0; },
                                  open_bytes_);
    const MutexLock lock(mutex_);
    if (failure_) throw MpiFailure(*std::exchange(failure_, std::nullopt));
}

void Window::flush_and(std::optional<int> rank, const std::function<void(bool has_failed)>& synchronise) {
    try {
        flush(rank);
    } catch (const MpiFailure&) {
        synchronise(true);
        throw;
    }
    synchronise(false);
}

void Window::check_rank(int rank) const {
    if (rank >= 0 && rank < ranks_->size()) return;
    throw MpiFailure{MPI_ERR_RANK, fmt::format("a window of {} ranks has no rank {}", ranks_->size(), rank)};
}

const Window::Target& Window::access(int rank) {
    check_rank(rank);
    if (access_[rank] == Access::kStarted) await_posts();
    if (access_[rank] == Access::kNone && !is_fenced_) fail_sync(fmt::format("no epoch gives access to rank {}", rank));
    return targets_[rank];
}

void Window::fence(int assertion) {
    is_fenced_ = (assertion & MPI_MODE_NOSUCCEED) == 0;
    flush_and({}, [this](bool) { run({std::bind_front(softdpu_urom_barrier, group_)}); });
}

Step Window::change_lock(int rank, Lock which, softdpu_urom_lock_action action) const {
    return std::bind_front(softdpu_urom_lock, group_, rank, which, action);
}

void Window::lock(int type, int rank, int assertion) {
    check_rank(rank);
    if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE)
        throw MpiFailure{MPI_ERR_LOCKTYPE, "the lock type is unknown"};
    if (access_[rank] != Access::kNone) fail_sync(fmt::format("rank {} is locked within another epoch", rank));
    const bool is_assumed = (assertion & MPI_MODE_NOCHECK) != 0;
    if (!is_assumed)
        run({change_lock(rank, kEpochLock,
                         type == MPI_LOCK_SHARED ? SOFTDPU_UROM_LOCK_SHARED : SOFTDPU_UROM_LOCK_EXCLUSIVE)});
    access_[rank] = is_assumed ? Access::kAssumedLocked : Access::kLocked;
    is_fenced_ = false;
}

void Window::unlock(int rank) {
    check_rank(rank);
    const Access access = access_[rank];
    if (access != Access::kLocked && access != Access::kAssumedLocked)
        fail_sync(fmt::format("rank {} is not locked", rank));
    flush_and(rank, [&](bool) {
        access_[rank] = Access::kNone;
        if (access == Access::kLocked) run({change_lock(rank, kEpochLock, SOFTDPU_UROM_UNLOCK)});
    });
}

void Window::lock_all(int assertion) {
    const bool is_assumed = (assertion & MPI_MODE_NOCHECK) != 0;
    std::vector<Step> steps;
    for (int rank = 0; rank < ranks_->size(); ++rank) {
        if (access_[rank] != Access::kNone) fail_sync("all ranks are locked within another epoch");
        if (!is_assumed) steps.push_back(change_lock(rank, kEpochLock, SOFTDPU_UROM_LOCK_SHARED));
    }
    run(std::move(steps));
    for (std::atomic<Access>& access : access_) access = is_assumed ? Access::kAssumedLocked : Access::kLocked;
    is_fenced_ = false;
}

void Window::unlock_all() {
    std::vector<Step> steps;
    for (int rank = 0; rank < ranks_->size(); ++rank) {
        const Access access = access_[rank];
        if (access == Access::kNone || access == Access::kStarted) fail_sync("not all ranks are locked");
        if (access == Access::kLocked) steps.push_back(change_lock(rank, kEpochLock, SOFTDPU_UROM_UNLOCK));
    }
    flush_and({}, [&](bool) {
        for (std::atomic<Access>& access : access_) access = Access::kNone;
        run(std::move(steps));
    });
}

std::vector<int> Window::ranks_of(MPI_Group group) const {
    std::vector<int> ranks = translate_ranks(group, comm_);
    if (std::ranges::count(ranks, MPI_UNDEFINED) > 0)
        throw MpiFailure{MPI_ERR_GROUP, "a rank of the group lacks the window"};
    return ranks;
}

void Window::post(MPI_Group origins, int assertion) {
    if (exposure_) fail_sync("the window is posted twice");
    const std::vector<int> ranks = ranks_of(origins);
    std::vector<MPI_Request>& requests = exposure_.emplace();
    origins_failed_.assign(targets_.size(), 0);
    for (const int rank : ranks) {
        require_success(
            PMPI_Irecv(&origins_failed_[rank], 1, MPI_INT, rank, kCompleteTag, comm_, &requests.emplace_back()));
        if ((assertion & MPI_MODE_NOCHECK) == 0)
            require_success(PMPI_Isend(nullptr, 0, MPI_BYTE, rank, kPostTag, comm_, &requests.emplace_back()));
    }
}

void Window::start(MPI_Group targets, int assertion) {
    if (started_) fail_sync("an access epoch is started twice");
    for (const int rank : started_.emplace(ranks_of(targets))) {
        access_[rank] = Access::kStarted;
        if ((assertion & MPI_MODE_NOCHECK) == 0)
            require_success(PMPI_Irecv(nullptr, 0, MPI_BYTE, rank, kPostTag, comm_, &awaited_posts_.emplace_back()));
    }
    is_fenced_ = false;
}

void Window::await_posts() {
    const std::scoped_lock lock(posts_mutex_);
    if (!awaited_posts_.empty()) await_messages(awaited_posts_);
}

void Window::complete() {
    if (!started_) fail_sync("no access epoch was started");
    await_posts();
    flush_and({}, [this](bool has_failed) {
        const int failed = has_failed ? 1 : 0;
        std::vector<MPI_Request> requests;
        for (const int rank : *started_) {
            access_[rank] = Access::kNone;
            require_success(PMPI_Isend(&failed, 1, MPI_INT, rank, kCompleteTag, comm_, &requests.emplace_back()));
        }
        started_.reset();
        await_messages(requests);
    });
}

bool Window::end_exposure(bool waits) {
    if (!exposure_) fail_sync("the window was not posted");
    if (waits) await_messages(*exposure_);
    int is_complete = 0;
    require_success(
        own::Testall(static_cast<int>(exposure_->size()), exposure_->data(), &is_complete, MPI_STATUSES_IGNORE));
    if (is_complete == 0) return false;
    exposure_.reset();
    const auto failed = std::ranges::find(origins_failed_, 1);
    if (failed == origins_failed_.end()) return true;
    throw MpiFailure{MPI_ERR_OTHER, fmt::format("a transfer of rank {} has failed", failed - origins_failed_.begin())};
}

}  // namespace softdpu::urom::mpi
