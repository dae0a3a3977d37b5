// SPDX-License-Identifier: Apache-2.0
// The MPI ranks of bench.py, linked with libsoftdpu_mpi. Each call alternates with Open MPI's own function of that
// name. Rank 0 prints a table.
//   urom_bench_mpi collectives|overlap|overhead|windows|memory DAEMON_PID
#include <dlfcn.h>
#include <fmt/core.h>
#include <mpi.h>

#include <array>
#include <ctime>
#include <fstream>
#include <map>
#include <thread>

#include "measure.hpp"

namespace softdpu::bench {
namespace {

constexpr size_t kKibibyte = 1 << 10;
constexpr size_t kMebibyte = 1 << 20;

int own_rank = 0;
int rank_count = 0;
std::vector<pid_t> workers;

template <class Function>
Function* choose(bool offloads, Function* offloaded, const char* name) {
    static void* const library = ::dlopen("libmpi.so.40", RTLD_LAZY | RTLD_NOLOAD);
    return offloads ? offloaded : reinterpret_cast<Function*>(::dlsym(library, name));
}
#define CHOOSE(name) choose(offloads, name, "P" #name)

template <class... Arguments>
void print_row(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (own_rank == 0) fmt::print("{}\n", fmt::format(format, std::forward<Arguments>(arguments)...));
}

std::string size_text(size_t bytes) {
    return bytes >= kMebibyte   ? fmt::format("{} MiB", bytes / kMebibyte)
           : bytes >= kKibibyte ? fmt::format("{} KiB", bytes / kKibibyte)
                                : fmt::format("{} B", bytes);
}

double seconds_on(clockid_t clock) {
    timespec now{};
    ::clock_gettime(clock, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

/// The mean of the workers.
double worker_seconds() {
    double sum = 0;
    for (const pid_t worker : workers) {
        if (clockid_t clock{}; ::clock_getcpuclockid(worker, &clock) == 0) sum += seconds_on(clock);
    }
    return sum / static_cast<double>(workers.size());
}

struct Cost {
    double wall;
    double host;
    double worker;
};

/// The median cost of one call, first of MPI's and then of the offloaded one.
std::array<Cost, 2> alternate(size_t repeats, const std::function<std::function<void()>(bool offloads)>& make) {
    const std::array calls{make(false), make(true)};
    std::array<std::array<std::vector<double>, 3>, 2> samples;
    for (size_t turn = 0; turn < size_t{2} * 9; ++turn) {
        calls[turn % 2]();
        const Cost before{seconds_now(), seconds_on(CLOCK_PROCESS_CPUTIME_ID), worker_seconds()};
        for (size_t i = 0; i < repeats; ++i) calls[turn % 2]();
        const Cost after{seconds_now(), seconds_on(CLOCK_PROCESS_CPUTIME_ID), worker_seconds()};
        const std::array spent{after.wall - before.wall, after.host - before.host, after.worker - before.worker};
        for (size_t i = 0; i < spent.size(); ++i)
            samples[turn % 2][i].push_back(spent[i] / static_cast<double>(repeats));
    }
    const auto cost = [](auto& of) { return Cost{median(of[0]), median(of[1]), median(of[2])}; };
    return {cost(samples[0]), cost(samples[1])};
}

size_t repeats_for(size_t bytes) { return std::clamp<size_t>(64 * kMebibyte / bytes, 2, 256); }

/// On the heap, or from MPI_Alloc_mem. Each has `bytes` bytes.
struct Buffers {
    Buffers(size_t bytes, bool allocates) : count(static_cast<int>(bytes / sizeof(float))), is_allocated(allocates) {
        for (float** buffer : {&send, &receive}) {
            if (!allocates) *buffer = static_cast<float*>(std::malloc(bytes));
            if (allocates) MPI_Alloc_mem(static_cast<MPI_Aint>(bytes), MPI_INFO_NULL, static_cast<void*>(buffer));
            std::fill_n(*buffer, count, 1.0F);
        }
    }
    Buffers(const Buffers&) = delete;
    Buffers& operator=(const Buffers&) = delete;
    ~Buffers() {
        for (float* buffer : {send, receive}) is_allocated ? void(MPI_Free_mem(buffer)) : std::free(buffer);
    }

    int count;
    bool is_allocated;
    float* send = nullptr;
    float* receive = nullptr;
};

std::function<void()> collective(std::string_view name, const Buffers& data, bool offloads) {
    const int share = data.count / rank_count;
    if (name == "allreduce")
        return std::bind_front(CHOOSE(MPI_Allreduce), data.send, data.receive, data.count, MPI_FLOAT, MPI_SUM,
                               MPI_COMM_WORLD);
    if (name == "broadcast")
        return std::bind_front(CHOOSE(MPI_Bcast), data.send, data.count, MPI_FLOAT, 0, MPI_COMM_WORLD);
    return std::bind_front(name == "alltoall" ? CHOOSE(MPI_Alltoall) : CHOOSE(MPI_Allgather), data.send, share,
                           MPI_FLOAT, data.receive, share, MPI_FLOAT, MPI_COMM_WORLD);
}

void collectives() {
    print_row("{:10}{:>9}{:>15}{:>10}{:>10}{:>7}{:>10}{:>7}{:>12}{:>7}", "", "buffer", "memory", "wall, us", "MPI",
              "ratio", "host CPU", "ratio", "worker CPU", "ratio");
    const auto row = [](std::string_view name, size_t bytes, bool allocates) {
        // The offload moves a buffer onto huge pages, and MPI is not to gain from that.
        const std::array<Buffers, 2> data{{{bytes, allocates}, {bytes, allocates}}};
        const auto [mpi, ours] =
            alternate(repeats_for(bytes), [&](bool offloads) { return collective(name, data[offloads], offloads); });
        if (name == "allreduce" && data[1].receive[data[1].count - 1] != static_cast<float>(rank_count))
            throw std::runtime_error("the sum is wrong");
        print_row("{:10}{:>9}{:>15}{:10.0f}{:10.0f}{:7.2f}{:10.1f}{:7.3f}{:12.0f}{:7.2f}", name, size_text(bytes),
                  allocates ? "MPI_Alloc_mem" : "malloc", ours.wall * 1e6, mpi.wall * 1e6, ours.wall / mpi.wall,
                  ours.host * 1e6, ours.host / mpi.host, ours.worker * 1e6, ours.worker / mpi.host);
    };
    for (const size_t size : {64, 256, 1024, 4096, 16384, 163840}) row("allreduce", size * kKibibyte, false);
    for (const char* name : {"alltoall", "allgather", "broadcast"}) row(name, 16 * kMebibyte, false);
    for (const char* name : {"allreduce", "alltoall"}) row(name, 16 * kMebibyte, true);
}

/// As OSU's benchmarks reckon it: the share of the collective's own time that the host does not spend in MPI calls, if
/// it sleeps for that time between the start and the wait.
double overlap_of(std::string_view name, const Buffers& data, bool offloads) {
    const auto allreduce = CHOOSE(MPI_Iallreduce);
    const auto alltoall = CHOOSE(MPI_Ialltoall);
    const auto wait = CHOOSE(MPI_Wait);
    const auto seconds_in_mpi = [&](double sleep) {
        std::vector<double> samples;
        for (int turn = 0; turn < 101; ++turn) {
            MPI_Request request = MPI_REQUEST_NULL;
            const int share = data.count / rank_count;
            MPI_Barrier(MPI_COMM_WORLD);
            const double start = seconds_now();
            name == "MPI_Iallreduce"
                ? allreduce(data.send, data.receive, data.count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request)
                : alltoall(data.send, share, MPI_FLOAT, data.receive, share, MPI_FLOAT, MPI_COMM_WORLD, &request);
            const double asleep = seconds_now();
            std::this_thread::sleep_for(std::chrono::duration<double>(sleep));
            const double awake = seconds_now();
            wait(&request, MPI_STATUS_IGNORE);
            samples.push_back(seconds_now() - start - (awake - asleep));
        }
        double mean = median(samples) / rank_count;
        MPI_Allreduce(MPI_IN_PLACE, &mean, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        return mean;
    };
    const double alone = seconds_in_mpi(0);
    return std::max(0.0, 100 * (1 - seconds_in_mpi(alone) / alone));
}

void overlap() {
    print_row("{:16}{:>8}{:>12}{:>8}", "", "buffer", "overlap, %", "MPI");
    for (const char* name : {"MPI_Iallreduce", "MPI_Ialltoall"}) {
        for (const size_t bytes : {kMebibyte, 4 * kMebibyte, 40 * kMebibyte}) {
            const double ours = overlap_of(name, Buffers(bytes, false), true);
            print_row("{:16}{:>8}{:12.1f}{:8.1f}", name, size_text(bytes), ours,
                      overlap_of(name, Buffers(bytes, false), false));
        }
    }
}

void overhead() {
    print_row("{:34}{:>10}{:>10}{:>10}", "Left to MPI, on MPI_COMM_SELF", "ns", "MPI", "more");
    std::array<int, 2> data{};
    const std::array<int, 1> one{1};
    const std::array<int, 1> zero{0};
    MPI_Request none = MPI_REQUEST_NULL;
    const auto row = [](const char* name, const std::function<std::function<void()>(bool)>& make) {
        const auto [mpi, ours] = alternate(20000, make);
        print_row("{:34}{:10.1f}{:10.1f}{:10.1f}", name, ours.wall * 1e9, mpi.wall * 1e9, (ours.wall - mpi.wall) * 1e9);
    };
    row("MPI_Allreduce", [&](bool offloads) {
        return std::bind_front(CHOOSE(MPI_Allreduce), data.data(), &data[1], 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    });
    row("MPI_Alltoallv", [&](bool offloads) {
        return std::bind_front(CHOOSE(MPI_Alltoallv), data.data(), one.data(), zero.data(), MPI_INT, &data[1],
                               one.data(), zero.data(), MPI_INT, MPI_COMM_SELF);
    });
    row("MPI_Barrier", [&](bool offloads) { return std::bind_front(CHOOSE(MPI_Barrier), MPI_COMM_SELF); });
    const auto waits = [&](bool offloads) { return std::bind_front(CHOOSE(MPI_Wait), &none, MPI_STATUS_IGNORE); };
    row("MPI_Wait", waits);
    const Buffers large(256 * kKibibyte, false);
    MPI_Request open = MPI_REQUEST_NULL;
    MPI_Iallreduce(large.send, large.receive, large.count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &open);
    row("MPI_Wait beside an offloaded request", waits);
    MPI_Wait(&open, MPI_STATUS_IGNORE);

    const auto [mpi, ours] = alternate(20, [&](bool offloads) {
        return [&, split = CHOOSE(MPI_Comm_split), allreduce = CHOOSE(MPI_Allreduce)] {
            MPI_Comm made = MPI_COMM_NULL;
            split(MPI_COMM_WORLD, 0, 0, &made);
            allreduce(large.send, large.receive, large.count, MPI_FLOAT, MPI_SUM, made);
            MPI_Comm_free(&made);
        };
    });
    print_row(
        "Making a communicator, a first allreduce of 256 KiB on it and freeing it: {:.0f} us, and {:.0f} us with MPI.",
        ours.wall * 1e6, mpi.wall * 1e6);
}

void windows() {
    print_row("{:30}{:>9}{:>10}{:>10}{:>8}", "With a flush, MPI_Win_allocate", "size", "us", "MPI", "ratio");
    const Buffers data(16 * kMebibyte, false);
    std::array<MPI_Win, 2> windows{};
    for (const bool offloads : {false, true}) {
        void* base = nullptr;
        CHOOSE(MPI_Win_allocate)(32 * kMebibyte, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base),
                                 &windows[offloads]);
        CHOOSE(MPI_Win_lock_all)(0, windows[offloads]);
    }
    const int target = (own_rank + 1) % rank_count;
    for (const std::string_view name : {"put", "put to every second float", "accumulate"}) {
        for (const size_t bytes : {size_t{8}, 64 * kKibibyte, 16 * kMebibyte}) {
            const int count = static_cast<int>(bytes / sizeof(float));
            MPI_Datatype there = MPI_DATATYPE_NULL;
            MPI_Type_vector(count, 1, name.size() > 10 ? 2 : 1, MPI_FLOAT, &there);
            MPI_Type_commit(&there);
            const auto [mpi, ours] = alternate(repeats_for(bytes), [&](bool offloads) {
                return [&, window = windows[offloads], put = CHOOSE(MPI_Put), accumulate = CHOOSE(MPI_Accumulate),
                        flush = CHOOSE(MPI_Win_flush)] {
                    name == "accumulate"
                        ? accumulate(data.send, count, MPI_FLOAT, target, 0, count, MPI_FLOAT, MPI_SUM, window)
                        : put(data.send, count, MPI_FLOAT, target, 0, 1, there, window);
                    flush(target, window);
                };
            });
            print_row("{:30}{:>9}{:10.1f}{:10.2f}{:8.2f}", name, size_text(bytes), ours.wall * 1e6, mpi.wall * 1e6,
                      ours.wall / mpi.wall);
            MPI_Type_free(&there);
        }
    }
    for (const bool offloads : {false, true}) {
        CHOOSE(MPI_Win_unlock_all)(windows[offloads]);
        CHOOSE(MPI_Win_free)(&windows[offloads]);
    }
}

/// The most KiB that any worker has in that field of a file in /proc.
size_t most_of_workers(const char* file, std::string_view field) {
    size_t most = 0;
    for (const pid_t worker : workers) {
        std::ifstream status(fmt::format("/proc/{}/{}", worker, file));
        for (std::string line; std::getline(status, line);) {
            if (line.starts_with(field)) most = std::max<size_t>(most, std::stoul(line.substr(field.size())));
        }
    }
    return most;
}

void memory() {
    for (const size_t bytes : {16 * kMebibyte, 160 * kMebibyte}) {
        const Buffers data(bytes, false);
        for (const char* name : {"allreduce", "alltoall", "allgather", "broadcast"}) collective(name, data, true)();
        MPI_Barrier(MPI_COMM_WORLD);
        print_row("{:5}{:>10}{:12.1f}{:12.1f}", rank_count, size_text(bytes),
                  static_cast<double>(most_of_workers("smaps_rollup", "Pss:")) / 1024,
                  static_cast<double>(most_of_workers("status", "VmHWM:")) / 1024);
    }
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) {
    using namespace softdpu::bench;
    MPI_Init(&argc, &argv);
    try {
        if (argc != 3) throw std::runtime_error("this is a part of softdpu_bench_urom");
        MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
        MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
        std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", argv[2]));
        for (pid_t child = 0; children >> child;) workers.push_back(child);
        if (workers.empty()) throw std::runtime_error("the daemon has no workers");
        const std::map<std::string_view, void (*)()> parts{{"collectives", collectives},
                                                           {"overlap", overlap},
                                                           {"overhead", overhead},
                                                           {"windows", windows},
                                                           {"memory", memory}};
        parts.at(argv[1])();
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize();
}
