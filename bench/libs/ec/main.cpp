// SPDX-License-Identifier: Apache-2.0
// Erasure coding against ISA-L, on the same buffers. docs/performance.md explains the method.
#include <sys/mman.h>

#include <CLI/CLI.hpp>
#include <cstring>
#include <random>

#include "libs/ec/contenders.hpp"

namespace softdpu::bench {
namespace {

constexpr std::pair<size_t, size_t> kShapes[] = {{4, 2}, {6, 3}, {10, 4}, {16, 4}, {128, 32}};
constexpr size_t kBlocks[] = {4 << 10, 64 << 10, 1 << 20};
constexpr const char* kOperationNames[] = {"encode", "recover", "update"};
constexpr size_t kMemorySize = size_t{1} << 30;

struct Options {
    std::string kernel = "auto";
    std::string only;
    int rounds = 9;
};

std::span<uint8_t> random_memory() {
    void* pages = ::mmap(nullptr, kMemorySize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    std::ranges::generate(std::span(static_cast<uint64_t*>(pages), kMemorySize / 8), std::mt19937_64(1));
    return {static_cast<uint8_t*>(pages), kMemorySize};
}

/// A ratio means nothing unless both did the same work.
void check_same_bytes(const Job& job, Stripes& stripes, const Contender& ours, const Contender& peer) {
    const bool streaming = std::exchange(stripes.streaming, false);
    const auto output = stripes.memory.subspan(job.output_offset(), job.m * job.block);
    std::vector<uint8_t> other(output.begin(), output.end());
    other[0] = ++output[0];
    ours(1);
    std::ranges::swap_ranges(other, output);
    peer(1);
    if (!std::ranges::equal(other, output)) throw std::runtime_error("softdpu's bytes differ from ISA-L's");
    stripes.streaming = streaming;
}

double gigabytes_per_second(const Job& job, double seconds) {
    return static_cast<double>((job.operation == Operation::kUpdate ? 1 : job.k) * job.block) / seconds * 1e-9;
}

double compare(const Job& job, Stripes stripes, Ours& ours, const Options& options) {
    std::vector<Contender> contenders{ours.contender(job, stripes), isal(job, stripes, options.kernel)};
    check_same_bytes(job, stripes, contenders[0], contenders[1]);
    if (job.operation == Operation::kEncode) {
        for (const bool bypass_cache : {false, true}) contenders.push_back(ceiling(job, stripes, bypass_cache));
    }
    const std::vector<double> times = race(contenders, options.rounds);
    fmt::print("{:>7} {:>5} KiB {:>9} {:8.2f} {:8.2f} {:6.2f}", fmt::format("{}+{}", job.k, job.m), job.block >> 10,
               stripes.streaming ? "streaming" : "reused", gigabytes_per_second(job, times[0]),
               gigabytes_per_second(job, times[1]), times[1] / times[0]);
    if (times.size() > 2) fmt::print(" {:8.2f}", gigabytes_per_second(job, std::min(times[2], times[3])));
    fmt::print("\n");
    std::fflush(stdout);
    return times[1] / times[0];
}

void compare_all(Operation operation, std::span<uint8_t> memory, Ours& ours, const Options& options) {
    const char* name = kOperationNames[static_cast<size_t>(operation)];
    fmt::print("\n{}, GB/s of data\n{:>7} {:>9} {:>9} {:>8} {:>8} {:>6}{}\n", name, "shape", "block", "buffers",
               "softdpu", "ISA-L", "ratio", operation == Operation::kEncode ? " XOR only" : "");
    std::vector<double> ratios;
    for (const bool streaming : {false, true}) {
        for (const auto& [k, m] : kShapes) {
            for (const size_t block : kBlocks) {
                ratios.push_back(compare({operation, k, m, block}, {memory, streaming}, ours, options));
            }
        }
    }
    const std::span all(ratios);
    fmt::print("{}: geometric mean {:.2f} (reused {:.2f}, streaming {:.2f}), lowest {:.2f}\n", name,
               geometric_mean(all), geometric_mean(all.first(all.size() / 2)), geometric_mean(all.last(all.size() / 2)),
               std::ranges::min(ratios));
}

void show_scaling(std::span<uint8_t> memory, Ours& ours, const Options& options) {
    Ours threaded(memory, options.kernel, 2);
    fmt::print("\nSOFTDPU_THREADS=2 against 0, one task at a time, streaming\n");
    for (const auto& [k, m] : kShapes) {
        const Job job{Operation::kEncode, k, m, 1 << 20};
        Stripes stripes{memory, true};
        const auto times = race({ours.contender(job, stripes), threaded.contender(job, stripes)}, options.rounds, 0.05);
        fmt::print("{:>7}  1024 KiB {:8.2f} GB/s {:6.2f}x\n", fmt::format("{}+{}", k, m),
                   gigabytes_per_second(job, times[1]), times[0] / times[1]);
    }
}

void show_task_cost(std::span<uint8_t> memory, Ours& ours, const Options& options) {
    const Job job{Operation::kEncode, 1, 1, 64};
    Stripes stripes{memory};
    const auto times = race({ours.contender(job, stripes), isal(job, stripes, options.kernel)}, options.rounds);
    fmt::print("\none task (1+1, 64 bytes), submit to callback: {:.0f} ns; a bare ISA-L call: {:.0f} ns\n",
               times[0] * 1e9, times[1] * 1e9);
}

int run(int argc, char** argv) {
    Options options;
    CLI::App app("Compare softdpu's erasure coding with ISA-L's");
    app.add_option("--kernel", options.kernel, "Race this kernel against ISA-L's for the same instructions")
        ->transform(
            CLI::IsMember({"auto", "avx512-gfni", "avx2-gfni", "avx512", "avx2", "neon", "scalar"}, CLI::ignore_case));
    app.add_option("--only", options.only, "One part")
        ->transform(CLI::IsMember({"encode", "recover", "update", "threads", "task"}, CLI::ignore_case));
    app.add_option("--rounds", options.rounds, "Rounds for each figure, of which the median counts")
        ->check(CLI::Range(1, 1000));
    CLI11_PARSE(app, argc, argv);

    const auto wanted = [&](std::string_view part) { return options.only.empty() || options.only == part; };
    const std::span<uint8_t> memory = random_memory();
    Ours ours(memory, options.kernel, 0);
    fmt::print("{}; softdpu kernel {}; ISA-L {}\n", cpu_name(), ours.kernel(), isal_version());
    if (isal_version() < "2.31" && ours.kernel().ends_with("gfni")) {
        throw std::runtime_error(
            "this ISA-L has no GFNI and is no fair peer; put 2.31 or later in .deps/isal, install "
            "micromamba, or choose --kernel avx2");
    }
    for (const Operation operation : {Operation::kEncode, Operation::kRecover, Operation::kUpdate}) {
        if (wanted(kOperationNames[static_cast<size_t>(operation)])) compare_all(operation, memory, ours, options);
    }
    if (wanted("threads")) show_scaling(memory, ours, options);
    if (wanted("task")) show_task_cost(memory, ours, options);
    return 0;
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) {
    try {
        return softdpu::bench::run(argc, argv);
    } catch (const std::exception& error) {
        fmt::print(stderr, "softdpu_bench_ec: {}\n", error.what());
        return 1;
    }
}
