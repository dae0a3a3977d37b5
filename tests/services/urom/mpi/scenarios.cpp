// SPDX-License-Identifier: Apache-2.0
// A plain MPI program: scenarios NAME. Each checks one promise of the offload, and exits with 1 if it is broken.
#include <mpi.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

/// Over the default minimum.
constexpr int kLarge = 100000;

int rank = 0;
int size = 0;

void check(bool holds, int line = __builtin_LINE()) {
    if (holds) return;
    std::fprintf(stderr, "rank %d: the check in line %d has failed\n", rank, line);
    std::_Exit(1);
}

/// Makes no MPI call.
void sleep_until(auto condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    for (; !condition(); ::usleep(200)) check(std::chrono::steady_clock::now() < deadline);
}

int class_of(int code) {
    int error_class = 0;
    MPI_Error_class(code, &error_class);
    return error_class;
}

bool says(int code, const std::string& words) {
    std::string text(MPI_MAX_ERROR_STRING, 0);
    int length = 0;
    MPI_Error_string(code, text.data(), &length);
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
    if (code == class_of(code)) return true;  // It keeps no text for an added code.
#endif
    return text.find(words) != std::string::npos;
}

bool sums_rightly(MPI_Comm comm, int* data, int value) {
    std::fill_n(data, kLarge, value);
    MPI_Allreduce(MPI_IN_PLACE, data, kLarge, MPI_INT, MPI_SUM, comm);
    return std::count(data, data + kLarge, value * size) == kLarge;
}

void sum() { check(sums_rightly(MPI_COMM_WORLD, std::vector<int>(kLarge).data(), 3)); }

void collective_without_calls() {
    std::vector<int> data(kLarge, 1);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, data.data(), kLarge, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    sleep_until([&] { return std::ranges::count(data, size) == kLarge; });
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void window_without_calls() {
    std::array<int, 4> on_the_stack{0, 5, 7, 0};
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(on_the_stack.data(), sizeof(on_the_stack), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (rank == 0) {
        sleep_until([&] { return std::atomic_ref(on_the_stack[3]) == 1; });
        check(on_the_stack == std::array{3, 6, 1, 1});
    } else if (rank == 1) {
        const int one = 1;
        const int two = 2;
        const int seven = 7;
        std::array<int, 3> seen{};
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Put(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
        MPI_Accumulate(&two, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
        MPI_Fetch_and_op(&one, seen.data(), MPI_INT, 0, 1, MPI_SUM, window);
        MPI_Compare_and_swap(&one, &seven, &seen[1], MPI_INT, 0, 2, window);
        MPI_Win_flush(0, window);
        MPI_Get(&seen[2], 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
        check(seen == std::array{5, 7, 3});
        MPI_Put(&one, 1, MPI_INT, 0, 3, 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Win_free(&window);
}

void contended_window() {
    struct Counters {
        long locked;
        long fetched;
        long double combined;
    }* counters = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate(sizeof(Counters), 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&counters), &window);
    *counters = {};
    MPI_Barrier(MPI_COMM_WORLD);
    constexpr long kTurns = 100;
    for (long turn = 0, value = 0; turn < kTurns; ++turn) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window);
        MPI_Win_flush(0, window);
        ++value;
        MPI_Put(&value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window);
        MPI_Win_unlock(0, window);
        const long one = 1;
        const long double half = 0.5;
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
        MPI_Fetch_and_op(&one, &value, MPI_LONG, 0, offsetof(Counters, fetched), MPI_SUM, window);
        MPI_Accumulate(&half, 1, MPI_LONG_DOUBLE, 0, offsetof(Counters, combined), 1, MPI_LONG_DOUBLE, MPI_SUM, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const long all = kTurns * size;
    if (rank == 0) check(counters->locked == all && counters->fetched == all && counters->combined * 2 == all);
    MPI_Win_free(&window);
}

void scalar_reused_at_once() {
    std::array<int, 4> cells{};
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(cells.data(), sizeof(cells), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < 4; ++i) MPI_Put(&i, 1, MPI_INT, (rank + 1) % size, i, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    check(cells == std::array{0, 1, 2, 3});
    MPI_Win_free(&window);
}

void mapped_again() {
    constexpr size_t kBytes = 4 << 20;
    void* address = nullptr;
    for (int turn = 1; turn <= 12; ++turn) {
        if (turn % 3 == 0) {
            MPI_Alloc_mem(kBytes, MPI_INFO_NULL, static_cast<void*>(&address));
        } else {
            address = ::mmap(address, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        }
        check(sums_rightly(MPI_COMM_WORLD, static_cast<int*>(address), turn));
        turn % 3 == 0 ? MPI_Free_mem(address) : ::munmap(address, kBytes);
    }
}

void shared_kind() {
    const auto shared_mappings = [] {
        std::ifstream maps("/proc/self/maps");
        int count = 0;
        for (std::string line; std::getline(maps, line);) count += line.find("memfd:softdpu-urom") != std::string::npos;
        return count;
    };
    const int before = shared_mappings();
    void* memory = nullptr;
    void* base = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Alloc_mem(4096, MPI_INFO_NULL, static_cast<void*>(&memory));
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &window);
    check(shared_mappings() == before + 2);
    int* flavor = nullptr;
    int found = 0;
    MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, static_cast<void*>(&flavor), &found);
    check(found != 0 && *flavor == MPI_WIN_FLAVOR_ALLOCATE);
    MPI_Win_free(&window);
    MPI_Free_mem(memory);
    check(shared_mappings() == before);
}

/// Rank 1 joins the collective only after rank 0's MPI has taken a message, which it must do while it waits.
void message_during_collective() {
    std::vector<int> message(kLarge * size_t{10}, rank);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Irecv(message.data(), 10 * kLarge, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    if (rank == 1) ::usleep(20000);
    if (rank == 1) MPI_Ssend(message.data(), 10 * kLarge, MPI_INT, 0, 0, MPI_COMM_WORLD);
    sum();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check(rank > 1 || message.back() == 1);
}

/// Rank 0 issues everything on new communicators before the others have touched them, and they go in another order.
void many_requests() {
    constexpr int kRequests = 6000;
    std::array<MPI_Comm, 2> comms{};
    for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    std::vector<int> values(kRequests + 2, 1);
    std::vector<MPI_Request> requests(values.size());
    if (rank != 0) ::usleep(300000);
    for (int i = 0; i < 2; ++i) {
        const int which = rank == 0 ? i : 1 - i;
        MPI_Iallreduce(MPI_IN_PLACE, &values[which], 1, MPI_INT, MPI_SUM, comms[which], &requests[which]);
    }
    for (size_t i = 2; i < values.size(); ++i)
        MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, comms[i % 2], &requests[i]);
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
    if (rank == 0) MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    if (rank == 1) MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    check(std::ranges::count(values, size) == kRequests + 2);
}

/// A put of more uneven blocks than any queue holds must not keep a collective from starting.
void collective_behind_a_long_put() {
    constexpr int kBlocks = 12000;
    std::vector<int> lengths(kBlocks);
    std::vector<int> places(kBlocks);
    for (int block = 0; block < kBlocks; ++block) {
        lengths[block] = 1 + block % 2;
        places[block] = 4 * block;
    }
    MPI_Datatype uneven = MPI_DATATYPE_NULL;
    MPI_Type_indexed(kBlocks, lengths.data(), places.data(), MPI_INT, &uneven);
    MPI_Type_commit(&uneven);
    std::vector<int> ones(kLarge, 1);
    std::vector<int> sums(kLarge);
    std::vector<int> exposed(kLarge);
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(exposed.data(), kLarge * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) MPI_Put(ones.data(), kBlocks / 2 * 3, MPI_INT, 1, 0, 1, uneven, window);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(ones.data(), sums.data(), kLarge, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    if (rank == 0) MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Win_fence(0, window);
    check(std::ranges::count(exposed, 1) == (rank == 1 ? kBlocks / 2 * 3 : 0));
    MPI_Win_free(&window);
    MPI_Type_free(&uneven);
}

void message_while_polling_a_window() {
    int flag = 0;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(&flag, sizeof(flag), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
    MPI_Request request = MPI_REQUEST_NULL;
    const int one = 1;
    if (rank == 0) {
        MPI_Irecv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        sleep_until([&] { return MPI_Win_sync(window) == MPI_SUCCESS && std::atomic_ref(flag) == 1; });
    } else if (rank == 1) {
        ::usleep(20000);
        MPI_Ssend(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Put(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_free(&window);
}

/// Every rank hears of rank 1's failed put, and later requests fail at their wait.
void failed_epoch() {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int* cells = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate(MPI_Aint{1} << 30, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&cells), &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    cells[1 << 24] = 7;
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Win_get_group(window, &all);
    MPI_Win_post(all, 0, window);
    MPI_Win_start(all, 0, window);
    if (rank == 1)
        MPI_Put(::mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1024, MPI_INT, 0, 0, 1024,
                MPI_INT, window);
    check((MPI_Win_complete(window) != MPI_SUCCESS) == (rank == 1));
    check(says(MPI_Win_wait(window), "a transfer of rank 1"));
    std::vector<int> data(kLarge);
    MPI_Request request = MPI_REQUEST_NULL;
    check(MPI_Iallreduce(MPI_IN_PLACE, data.data(), kLarge, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request) == MPI_SUCCESS);
    check(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)) == MPI_ERR_OTHER);
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    check(cells[1 << 24] == 7 && cells[1 << 25] == 0 && usage.ru_maxrss < 500000);
    MPI_Win_free(&window);
    check(window == MPI_WIN_NULL);
}

void threads() {
    std::array<MPI_Comm, 3> comms{};
    for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    std::vector<std::jthread> all;
    all.reserve(comms.size());
    for (MPI_Comm& comm : comms) {
        all.emplace_back([&] {
            std::vector<int> data(kLarge);
            for (int turn = 0; turn < 20; ++turn) check(sums_rightly(comm, data.data(), turn));
            MPI_Comm_free(&comm);
        });
    }
}

void nan_and_zero() {
    for (const int count : {3, kLarge}) {
        for (int odd_one = 0; odd_one < size; ++odd_one) {
            std::vector<float> own(count, 1);
            std::vector<float> least(count);
            std::vector<float> most(count);
            own[0] = rank == odd_one ? NAN : 1;
            own[1] = rank == odd_one ? -0.0F : 0.0F;
            MPI_Allreduce(own.data(), least.data(), count, MPI_FLOAT, MPI_MIN, MPI_COMM_WORLD);
            MPI_Allreduce(own.data(), most.data(), count, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
            check(std::isnan(least[0]) && std::isnan(most[0]) && std::signbit(least[1]) && !std::signbit(most[1]));
            check(least[2] == 1 && most[2] == 1);
        }
    }
}

MPI_Comm handled_comm = MPI_COMM_NULL;

void note_error(MPI_Comm* comm, int* /*code*/, ...) { handled_comm = *comm; }

void errors() {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler(note_error, &handler);
    std::array<MPI_Comm, 3> comms{};
    for (MPI_Comm& comm : comms) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_errhandler(comm, handler);
    }
    std::vector<int> data(kLarge + 1);
    int code = MPI_Allreduce(MPI_IN_PLACE, data.data(), kLarge + rank % 2, MPI_INT, MPI_SUM, comms[0]);
    check(class_of(code) == MPI_ERR_ARG && says(code, "differ in the kind, size") && handled_comm == comms[0]);

    std::array<MPI_Request, 2> requests{};
    std::array<MPI_Status, 2> statuses{};
    MPI_Ibarrier(comms[2], requests.data());
    MPI_Iallreduce(data.data(), &data[1], kLarge, MPI_INT, MPI_SUM, comms[1], &requests[1]);
    check(MPI_Waitall(2, requests.data(), statuses.data()) == MPI_ERR_IN_STATUS && handled_comm == comms[1]);
    check(statuses[0].MPI_ERROR == MPI_SUCCESS && says(statuses[1].MPI_ERROR, "overlaps"));
    check(sums_rightly(comms[1], data.data(), 2));

    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(data.data(), 8, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    check(class_of(MPI_Put(&code, 1, MPI_INT, 0, 0, 1, MPI_INT, window)) == MPI_ERR_RMA_SYNC);
    MPI_Win_fence(0, window);
    check(class_of(MPI_Put(&code, 1, MPI_INT, 0, 2, 1, MPI_INT, window)) == MPI_ERR_RMA_RANGE);
    check(class_of(MPI_Put(&code, 1, MPI_INT, size, 0, 1, MPI_INT, window)) == MPI_ERR_RANK);
    check(MPI_Win_fence(MPI_MODE_NOSUCCEED, window) == MPI_SUCCESS);
    MPI_Win_free(&window);

    void* nothing = ::mmap(nullptr, kLarge * sizeof(int), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    code = MPI_Allreduce(MPI_IN_PLACE, rank == 1 ? nothing : data.data(), kLarge, MPI_INT, MPI_SUM, comms[2]);
    check(class_of(code) == MPI_ERR_OTHER && says(code, "memory of rank 1") && handled_comm == comms[2]);
}

/// Prints its process id after the first sum, and goes on until something fails.
void endless() {
    std::vector<int> data(kLarge);
    for (int turn = 0; turn < 200000; ++turn) {
        check(sums_rightly(MPI_COMM_WORLD, data.data(), turn % 100));
        if (turn == 0) ::dprintf(STDOUT_FILENO, "%d\n", ::getpid());
    }
}

}  // namespace

int main(int argc, char** argv) {
    const std::map<std::string, void (*)()> scenarios{
        {"sum", sum},
        {"collective_without_calls", collective_without_calls},
        {"window_without_calls", window_without_calls},
        {"contended_window", contended_window},
        {"mapped_again", mapped_again},
        {"shared_kind", shared_kind},
        {"message_during_collective", message_during_collective},
        {"many_requests", many_requests},
        {"threads", threads},
        {"scalar_reused_at_once", scalar_reused_at_once},
        {"failed_epoch", failed_epoch},
        {"collective_behind_a_long_put", collective_behind_a_long_put},
        {"message_while_polling_a_window", message_while_polling_a_window},
        {"nan_and_zero", nan_and_zero},
        {"errors", errors},
        {"endless", endless}};
    int provided = 0;
    const bool has_threads = argc > 1 && argv[1] == std::string("threads");
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i < argc; ++i) scenarios.at(argv[i])();
    return MPI_Finalize();
}
