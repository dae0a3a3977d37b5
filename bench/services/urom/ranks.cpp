// SPDX-License-Identifier: Apache-2.0
// The ranks of bench.py, which mpirun starts. Rank 0 prints rows of numbers.
//   urom_bench_ranks one-sided|allreduce|scaling own|allocated
#include <fmt/ranges.h>
#include <softdpu/urom_ops.h>

#include <array>
#include <ctime>

#include "measure.hpp"
#include "mpi_oob.h"

namespace softdpu::bench {
namespace {

constexpr size_t kMebibyte = 1 << 20;
constexpr size_t kLargest = 16 * kMebibyte;

/// Of all this process's threads.
double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

struct Rank {
    explicit Rank(bool allocated) : own(allocated ? 0 : 2 * kLargest) {
        softdpu_urom_buffer buffer{
            allocated ? nullptr : own.data(), 2 * kLargest,
            DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ | DOCA_ACCESS_FLAG_RDMA_WRITE};
        config.oob = mpi_oob(&world);
        config.buffers = &buffer;
        config.buffer_count = 1;
        ok(softdpu_urom_group_create(&config, &group));
        send = static_cast<float*>(buffer.address);
        constexpr size_t kCount = kLargest / sizeof(float);
        receive = std::fill_n(send, kCount, 1.0F);
        std::fill_n(receive, kCount, 0.0F);
    }
    Rank(const Rank&) = delete;
    Rank& operator=(const Rank&) = delete;
    ~Rank() { softdpu_urom_group_destroy(group); }

    bool is_first() const { return config.oob.oob_index == 0; }

    /// Unlike MPI's, it leaves the CPU to the workers.
    void barrier() const {
        softdpu_urom_request request = 0;
        ok(softdpu_urom_barrier(group, &request));
        ok(softdpu_urom_wait(group, request));
    }

    void allreduce(size_t bytes) const {
        softdpu_urom_request request = 0;
        ok(softdpu_urom_allreduce(group, send, receive, bytes / sizeof(float), SOFTDPU_UROM_FLOAT, SOFTDPU_UROM_SUM,
                                  &request));
        ok(softdpu_urom_wait(group, request));
    }

    softdpu_urom_counters counters() const {
        softdpu_urom_counters now{};
        ok(softdpu_urom_get_counters(group, &now));
        return now;
    }

    MPI_Comm world = MPI_COMM_WORLD;
    std::vector<uint8_t> own;
    softdpu_urom_config config{};
    softdpu_urom_group* group = nullptr;
    float* send = nullptr;
    float* receive = nullptr;
};

/// Bytes a second of puts and of gets. As in ucx_perftest, they repeat on one buffer, with a window.
void one_sided(const Rank& rank) {
    const auto stream = [&](bool puts) -> Contender {
        return [&rank, puts](size_t count) {
            std::array<softdpu_urom_request, 32> window{};
            for (size_t i = 0; i < count + window.size(); ++i) {
                softdpu_urom_request& request = window[i % window.size()];
                if (i >= window.size()) ok(softdpu_urom_wait(rank.group, request));
                if (i >= count) continue;
                ok(puts ? softdpu_urom_put(rank.group, rank.send, {1, 0, 0}, kMebibyte, &request)
                        : softdpu_urom_get(rank.group, {1, 0, 0}, rank.send, kMebibyte, &request));
            }
        };
    };
    rank.barrier();
    if (rank.is_first()) {
        const std::vector<double> seconds = race({stream(true), stream(false)}, 3, 0.1);
        fmt::print("{} {}\n", kMebibyte / seconds[0], kMebibyte / seconds[1]);
    }
    rank.barrier();
}

/// For each size: bytes, and the seconds on the wall and on the host's CPU, for softdpu and then for MPI.
void allreduce(const Rank& rank) {
    for (size_t bytes = 1024; bytes <= kLargest; bytes *= 2) {
        const int count = static_cast<int>(bytes / sizeof(float));
        const std::array<std::function<void()>, 2> contenders{
            [&] { rank.allreduce(bytes); },
            [&] { MPI_Allreduce(rank.send, rank.receive, count, MPI_FLOAT, MPI_SUM, rank.world); }};
        const size_t repeats = std::clamp<size_t>(kLargest / bytes, 4, 256);
        std::array<std::vector<double>, 4> times;
        for (size_t turn = 0; turn < 2 * 11; ++turn) {
            const std::function<void()>& contender = contenders[turn % 2];
            rank.receive[count - 1] = 0;
            contender();
            if (rank.receive[count - 1] != 2) throw std::runtime_error("the sum is wrong");
            const double wall = seconds_now();
            const double cpu = cpu_seconds();
            for (size_t i = 0; i < repeats; ++i) contender();
            times[turn % 2 * 2].push_back((seconds_now() - wall) / static_cast<double>(repeats));
            times[turn % 2 * 2 + 1].push_back((cpu_seconds() - cpu) / static_cast<double>(repeats));
        }
        if (!rank.is_first()) continue;
        fmt::print("{} {} {} {} {}\n", bytes, median(times[0]), median(times[1]), median(times[2]), median(times[3]));
    }
}

/// For each size: bytes, and the most steps, bytes sent and staging bytes of any rank.
void scaling(const Rank& rank) {
    for (const size_t bytes : {size_t{8}, kMebibyte, kLargest}) {
        const softdpu_urom_counters before = rank.counters();
        rank.allreduce(bytes);
        const softdpu_urom_counters after = rank.counters();
        std::array<uint64_t, 3> most{after.steps - before.steps, after.bytes_sent - before.bytes_sent,
                                     after.staging_bytes};
        rank.barrier();
        MPI_Allreduce(MPI_IN_PLACE, most.data(), 3, MPI_UINT64_T, MPI_MAX, rank.world);
        if (rank.is_first()) fmt::print("{} {}\n", bytes, fmt::join(most, " "));
    }
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) {
    using namespace softdpu::bench;
    MPI_Init(&argc, &argv);
    try {
        if (argc != 3) throw std::runtime_error("this is a part of softdpu_bench_urom");
        const std::string_view part = argv[1];
        const Rank rank(std::string_view(argv[2]) == "allocated");
        (part == "one-sided" ? one_sided : part == "allreduce" ? allreduce : scaling)(rank);
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize();
}
