// SPDX-License-Identifier: Apache-2.0
// An offloaded window and its epochs. MPI's own window is only the handle, with its attributes and error handler: all
// transfers and all synchronisation go through the workers, since MPI could not order its own with theirs.
#pragma once

#include <mutex>

#include "services/urom/mpi/offload/communicators.hpp"

namespace softdpu::urom::mpi {

/// The functions that return nothing throw an MpiFailure.
class Window final : public ErrorHandlerOwner, public std::enable_shared_from_this<Window> {
public:
    struct Target {
        int64_t size;
        int64_t unit;  ///< Of a displacement.
    };

    /// The locks of a rank that `change_lock` takes.
    enum Lock : uint8_t { kEpochLock, kAccumulateLock };

    /// Null unless the window is offloaded.
    static Window* of(MPI_Win handle);
    /// A collective. `comm` is the window's from now on. `allocated` is freed with it, unless it is null.
    static int adopt(MPI_Win handle, MPI_Comm comm, void* base, Target own, void* allocated);

    Window(MPI_Win handle, MPI_Comm comm, void* allocated);
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window();

    bool has_allocated() const { return allocated_ != nullptr; }
    int raise(const MpiFailure& failure) const override;
    // These three come before MPI frees its window, in this order. The last two are collectives.
    void check_no_epoch() const;
    void leave_workers();
    void close();

    void fence(int assertion);
    void lock(int type, int rank, int assertion);
    void unlock(int rank);
    void lock_all(int assertion);
    void unlock_all();
    /// Waits for the transfers to a rank, or to all.
    void flush(std::optional<int> rank = {});
    void post(MPI_Group origins, int assertion);
    void start(MPI_Group targets, int assertion);
    void complete();
    /// Ends the exposure epoch, if it `waits` or the origins have completed. Returns whether it has.
    bool end_exposure(bool waits);

    /// Checks that an epoch allows a transfer to the rank.
    const Target& access(int rank);
    softdpu_urom_group* group() const { return group_; }
    uint32_t buffer() const { return buffer_; }
    /// A task that `flush` waits for. `on_success` runs when its steps have succeeded.
    TaskRef transfer_to(int rank, uint64_t bytes, std::function<void()> on_success);
    void run(std::vector<Step> steps, uint64_t bytes = 0);
    Step change_lock(int rank, Lock which, softdpu_urom_lock_action action) const;

    /// The accumulate lock is the rank's, so its threads take turns.
    std::mutex accumulating;

private:
    enum class Access : uint8_t { kNone, kLocked, kAssumedLocked, kStarted };

    void check_rank(int rank) const;
    std::vector<int> ranks_of(MPI_Group group) const;
    void await_posts();
    /// Other ranks wait for `synchronise`, so it runs even if the flush fails. It is told whether that has.
    void flush_and(std::optional<int> rank, const std::function<void(bool has_failed)>& synchronise);

    std::atomic<MPI_Win> handle_;
    MPI_Comm comm_;
    const std::shared_ptr<Communicator> ranks_;
    void* const allocated_;
    softdpu_urom_group* group_ = nullptr;
    uint32_t buffer_ = 0;
    std::vector<Target> targets_;

    std::vector<std::atomic<Access>> access_;
    std::atomic<bool> is_fenced_ = false;
    std::vector<std::atomic<uint32_t>> open_transfers_;
    std::atomic<uint64_t> all_open_transfers_ = 0;
    std::atomic<uint64_t> open_bytes_ = 0;

    Mutex mutex_;
    std::optional<MpiFailure> failure_ SOFTDPU_GUARDED_BY(mutex_);  ///< Of a transfer, until a flush reports it.

    // Post, start, complete and wait are messages on `comm_`. A complete says whether a transfer has failed.
    std::optional<std::vector<int>> started_;
    std::mutex posts_mutex_;
    std::vector<MPI_Request> awaited_posts_;
    std::optional<std::vector<MPI_Request>> exposure_;
    std::vector<int> origins_failed_;
};

}  // namespace softdpu::urom::mpi
