// SPDX-License-Identifier: Apache-2.0
// The MPI calls that make, free and synchronise windows.
#include "services/urom/mpi/offload/job.hpp"
#include "services/urom/mpi/offload/memory.hpp"
#include "services/urom/mpi/offload/window.hpp"

namespace softdpu::urom::mpi {
namespace {

Verdict decide_window(Function function, MPI_Comm comm) {
    if (!job.is_running) return Verdict::kNotRunning;
    if (job.withheld[static_cast<size_t>(function)]) return Verdict::kWithheld;
    return Communicator::of(comm) != nullptr ? Verdict::kOffloaded : Verdict::kForeignCommunicator;
}

/// A collective. Unlike MPI_Comm_dup, it calls none of the program's attribute functions.
MPI_Comm private_copy_of(MPI_Comm comm) {
    MPI_Comm copy = MPI_COMM_NULL;
    if (own::Comm_split(comm, 0, 0, &copy) != MPI_SUCCESS) return MPI_COMM_NULL;
    PMPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
    Communicator::adopt(copy);
    return copy;
}

int create_window(auto call, void* base, MPI_Aint size, auto unit, MPI_Info info, MPI_Comm comm, MPI_Win* handle) {
    const Verdict verdict = decide_window(call.function, comm);
    if (verdict != Verdict::kOffloaded) return leave_to_mpi(verdict, call, base, size, unit, info, comm, handle);
    if (const int code = call(base, size, unit, info, comm, handle); code != MPI_SUCCESS) return code;
    const MPI_Comm copy = private_copy_of(comm);
    if (copy == MPI_COMM_NULL) return MPI_ERR_INTERN;
    count_offloaded(call.function, verdict, size);
    return Window::adopt(*handle, copy, base, {size, unit}, nullptr);
}

int allocate_window(auto call, MPI_Aint size, auto unit, MPI_Info info, MPI_Comm comm, void* base, MPI_Win* handle) {
    Verdict verdict = decide_window(call.function, comm);
    if (verdict == Verdict::kOffloaded && (size < 0 || unit <= 0 || base == nullptr || handle == nullptr))
        verdict = Verdict::kBadArgument;
    if (verdict != Verdict::kOffloaded) return leave_to_mpi(verdict, call, size, unit, info, comm, base, handle);
    const MPI_Comm copy = private_copy_of(comm);
    if (copy == MPI_COMM_NULL) return MPI_ERR_INTERN;

    // MPI allocates after all if a rank gets no shared memory, or MPI can make no window over the program's.
    void* shared = allocate_shared(std::max<MPI_Aint>(size, 1), info);
    const auto holds_everywhere = [&](bool here) {
        int holds = here ? 1 : 0;
        own::Allreduce(MPI_IN_PLACE, &holds, 1, MPI_INT, MPI_MIN, copy);
        return holds != 0;
    };
    if (holds_everywhere(shared != nullptr && std::in_range<int>(unit)) &&
        holds_everywhere(own::Win_create(shared, size, static_cast<int>(unit), info, copy, handle) == MPI_SUCCESS)) {
        *static_cast<void**>(base) = shared;
    } else {
        free_shared(std::exchange(shared, nullptr));
        if (const int code = call(size, unit, info, comm, base, handle); code != MPI_SUCCESS) return code;
    }
    count_offloaded(call.function, verdict, size);
    return Window::adopt(*handle, copy, *static_cast<void**>(base), {size, unit}, shared);
}

int free_window(auto call, MPI_Win* handle) {
    Window* window = handle != nullptr ? Window::of(*handle) : nullptr;
    if (window == nullptr) return call(handle);
    // The program's attribute functions may still read the window's memory.
    const std::shared_ptr<Window> kept = window->shared_from_this();
    if (const int code = window->guard([&] { window->check_no_epoch(); }); code != MPI_SUCCESS) return code;
    // It is freed even after a failure, since MPICH aborts in MPI_Finalize if a window is left.
    const int code = window->guard([&] { window->leave_workers(); });
    window->close();
    const int own_code = call(handle);
    return code != MPI_SUCCESS ? code : own_code;
}

int get_window_attribute(auto call, MPI_Win handle, int key, void* value, int* flag) {
    static int allocated_flavor = MPI_WIN_FLAVOR_ALLOCATE;
    const int code = call(handle, key, value, flag);
    const Window* window = code == MPI_SUCCESS && key == MPI_WIN_CREATE_FLAVOR ? Window::of(handle) : nullptr;
    if (window != nullptr && window->has_allocated()) *static_cast<int**>(value) = &allocated_flavor;
    return code;
}

/// Gives the handler for a synchronising call, whose window is its last argument. `act` gets the window, and then all.
constexpr auto synchronise(auto act) {
    return [act](auto call, auto... arguments) {
        Window* window = Window::of(std::get<sizeof...(arguments) - 1>(std::tuple(arguments...)));
        return window != nullptr ? window->guard([&] { act(*window, arguments...); }) : call(arguments...);
    };
}

constexpr auto kFence = synchronise([](Window& window, int assertion, MPI_Win) { window.fence(assertion); });
constexpr auto kLockAll = synchronise([](Window& window, int assertion, MPI_Win) { window.lock_all(assertion); });
constexpr auto kUnlockAll = synchronise([](Window& window, MPI_Win) { window.unlock_all(); });
constexpr auto kFlushAll = synchronise([](Window& window, MPI_Win) { window.flush(); });
constexpr auto kLock = synchronise([](Window& window, int type, int rank, int assertion, MPI_Win) {
    if (rank != MPI_PROC_NULL) window.lock(type, rank, assertion);
});
constexpr auto kUnlock = synchronise([](Window& window, int rank, MPI_Win) {
    if (rank != MPI_PROC_NULL) window.unlock(rank);
});
constexpr auto kFlush = synchronise([](Window& window, int rank, MPI_Win) {
    if (rank != MPI_PROC_NULL) window.flush(rank);
});
// A program that calls this in a loop waits for a worker's store, and the worker may need the core.
constexpr auto kSync = synchronise([](Window& /*window*/, MPI_Win) {
    Engine::instance().poll();
    Engine::instance().let_mpi_progress();
    ::sched_yield();
});
constexpr auto kPost =
    synchronise([](Window& window, MPI_Group group, int assertion, MPI_Win) { window.post(group, assertion); });
constexpr auto kStart =
    synchronise([](Window& window, MPI_Group group, int assertion, MPI_Win) { window.start(group, assertion); });
constexpr auto kComplete = synchronise([](Window& window, MPI_Win) { window.complete(); });
constexpr auto kWait = synchronise([](Window& window, MPI_Win) { window.end_exposure(/*waits=*/true); });

int test_window(auto call, MPI_Win handle, int* flag) {
    Window* window = flag != nullptr ? Window::of(handle) : nullptr;
    if (window == nullptr) return call(handle, flag);
    return window->guard([&] { *flag = window->end_exposure(/*waits=*/false) ? 1 : 0; });
}

}  // namespace

void bind_windows(Bindings& bindings) {
    SOFTDPU_BIND_COUNTED(Win_create, create_window)
    SOFTDPU_BIND_COUNTED(Win_allocate, allocate_window)
    SOFTDPU_BIND(Win_free, free_window)
    SOFTDPU_BIND(Win_get_attr, get_window_attribute)
    SOFTDPU_BIND(Win_fence, kFence)
    SOFTDPU_BIND(Win_sync, kSync)
    SOFTDPU_BIND(Win_lock, kLock)
    SOFTDPU_BIND(Win_unlock, kUnlock)
    SOFTDPU_BIND(Win_lock_all, kLockAll)
    SOFTDPU_BIND(Win_unlock_all, kUnlockAll)
    SOFTDPU_BIND(Win_flush, kFlush)
    SOFTDPU_BIND(Win_flush_all, kFlushAll)
    SOFTDPU_BIND(Win_flush_local, kFlush)
    SOFTDPU_BIND(Win_flush_local_all, kFlushAll)
    SOFTDPU_BIND(Win_post, kPost)
    SOFTDPU_BIND(Win_start, kStart)
    SOFTDPU_BIND(Win_complete, kComplete)
    SOFTDPU_BIND(Win_wait, kWait)
    SOFTDPU_BIND(Win_test, test_window)
}

}  // namespace softdpu::urom::mpi
