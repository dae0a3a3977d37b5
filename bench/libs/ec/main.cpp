// SPDX-License-Identifier: Apache-2.0
// Erasure coding against ISA-L, on the same buffers. docs/performance.md explains the method.
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstring>
#include <numeric>
#include <random>

#include "libs/ec/contenders.hpp"

namespace softdpu::bench {
namespace {

constexpr size_t kMemorySize = size_t{1} << 30;
constexpr size_t kPatterns = 8;

using Shape = std::pair<size_t, size_t>;

struct Options {
    std::string kernel = "auto";
    std::vector<std::string> only;
    std::vector<Shape> shapes{{4, 2}, {6, 3}, {10, 4}, {16, 4}, {128, 32}};
    std::vector<size_t> blocks{4 << 10, 64 << 10, 1 << 20};
    int rounds = 9;
    unsigned seed = 1;
};

/// One table of the report.
struct Part {
    const char* name;
    const char* title;
    Operation operation;
    bool loses_one = false;
    size_t depth = 1;
    bool lists = false;
};

constexpr Part kParts[] = {
    {"encode", "encode", Operation::kEncode},
    {"recover", "recover m random blocks", Operation::kRecover},
    {"recover-one", "recover one data block", Operation::kRecover, true},
    {"degraded", "degraded read of m random blocks, with its matrix", Operation::kDegradedRead},
    {"degraded-one", "degraded read of one data block, with its matrix", Operation::kDegradedRead, true},
    {"update", "update", Operation::kUpdate},
    {"queue", "encode scattered stripes, eight tasks at a time", Operation::kEncode, false, Ours::kMaxDepth},
    {"lists", "encode shuffled blocks, each in a buffer of its own", Operation::kEncode, false, 1, true},
};

Job make_job(const Part& part, Shape shape, size_t block, unsigned seed) {
    Job job{part.operation, shape.first, shape.second, block};
    job.depth = part.depth;
    std::mt19937 random(seed);
    job.places.resize(part.lists ? job.k + job.m : 0);
    std::iota(job.places.begin(), job.places.end(), 0);
    std::ranges::shuffle(job.places, random);
    if (part.operation == Operation::kEncode) return job;
    const bool one = part.loses_one || part.operation == Operation::kUpdate;
    std::vector<uint32_t> blocks(one ? job.k : job.k + job.m);
    std::iota(blocks.begin(), blocks.end(), 0);
    job.patterns.assign(job.recovers() ? kPatterns : 1, {});
    for (auto& pattern : job.patterns)
        std::ranges::sample(blocks, std::back_inserter(pattern), static_cast<ptrdiff_t>(one ? 1 : job.m), random);
    return job;
}

std::span<uint8_t> random_memory() {
    void* pages = ::mmap(nullptr, kMemorySize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    std::ranges::generate(std::span(static_cast<uint64_t*>(pages), kMemorySize / 8), std::mt19937_64(1));
    return {static_cast<uint8_t*>(pages), kMemorySize};
}

/// A ratio means nothing unless both did the same work.
void check_same_bytes(const Job& job, Stripes& stripes, const Contender& ours, const Contender& peer) {
    const bool streaming = std::exchange(stripes.streaming, false);
    const size_t first = job.lists() ? 0 : job.output_offset();
    const auto output = stripes.memory.subspan(first, job.stripe_size() - first);
    for (size_t turn = 0; turn < job.patterns.size(); ++turn) {
        ++stripes.memory[job.offset_of(job.output_offset() / job.block)];
        std::vector<uint8_t> other(output.begin(), output.end());
        ours(1);
        std::ranges::swap_ranges(other, output);
        peer(1);
        if (!std::ranges::equal(other, output)) throw std::runtime_error("softdpu's bytes differ from ISA-L's");
    }
    stripes.streaming = streaming;
}

double gigabytes_per_second(const Job& job, double seconds) {
    return static_cast<double>((job.operation == Operation::kUpdate ? 1 : job.k) * job.block) / seconds * 1e-9;
}

double compare(const Job& job, Stripes stripes, Ours& ours, const Options& options) {
    std::vector<Contender> contenders{ours.contender(job, stripes), isal(job, stripes, options.kernel)};
    check_same_bytes(job, stripes, contenders[0], contenders[1]);
    // With many blocks to read and write back, one sweep over all of them is no upper bound.
    const bool has_ceiling = job.operation != Operation::kUpdate || job.m <= 4;
    if (has_ceiling) {
        for (const bool bypass_cache : {false, true}) contenders.push_back(ceiling(job, stripes, bypass_cache));
    }
    const std::vector<double> times = race(contenders, options.rounds);
    fmt::print("{:>7} {:>5} KiB {:>9} {:8.2f} {:8.2f} {:7.2f}", fmt::format("{}+{}", job.k, job.m), job.block >> 10,
               stripes.streaming ? "streaming" : "reused", gigabytes_per_second(job, times[0]),
               gigabytes_per_second(job, times[1]), times[1] / times[0]);
    if (has_ceiling) {
        const double fastest = std::min(times[2], times[3]);
        fmt::print(" {:8.2f} {:6.2f}", gigabytes_per_second(job, fastest), fastest / times[0]);
    }
    fmt::print("\n");
    std::fflush(stdout);
    return times[1] / times[0];
}

void compare_all(const Part& part, std::span<uint8_t> memory, Ours& ours, const Options& options) {
    fmt::print("\n{}, GB/s of data\n{:>7} {:>9} {:>9} {:>8} {:>8} {:>7} {:>8} {:>6}\n", part.title, "shape", "block",
               "buffers", "softdpu", "ISA-L", "ratio", "XOR only", "ratio");
    const bool queued = part.depth > 1;
    // With large blocks, the matrix, the lists and the start of a stripe hardly matter.
    const bool small_only = queued || part.lists || part.operation == Operation::kDegradedRead;
    std::vector<double> ratios;
    for (const bool streaming : {false, true}) {
        for (const Shape& shape : options.shapes) {
            for (const size_t block : std::span(options.blocks).first(small_only ? 1 : options.blocks.size())) {
                if (queued && !streaming) continue;
                const Job job = make_job(part, shape, block, options.seed);
                if (job.stripe_size() > memory.size() / 2)
                    throw std::runtime_error("a stripe may have at most 512 MiB");
                ratios.push_back(compare(job, {memory, streaming, queued}, ours, options));
            }
        }
    }
    fmt::print("{}: geometric mean {:.2f}, lowest {:.2f}\n", part.name, geometric_mean(ratios),
               std::ranges::min(ratios));
}

void show_scaling(std::span<uint8_t> memory, Ours& ours, const Options& options) {
    Ours threaded(memory, options.kernel, 2);
    fmt::print("\nSOFTDPU_THREADS=2 against 0, one task at a time, streaming\n");
    for (const auto& [k, m] : options.shapes) {
        const Job job{Operation::kEncode, k, m, 1 << 20};
        Stripes stripes{memory, true};
        const auto times = race({ours.contender(job, stripes), threaded.contender(job, stripes)}, options.rounds, 0.05);
        fmt::print("{:>7}  1024 KiB {:8.2f} GB/s {:6.2f}x\n", fmt::format("{}+{}", k, m),
                   gigabytes_per_second(job, times[1]), times[0] / times[1]);
    }
}

void show_imported(std::span<uint8_t> memory, const Options& options) {
    Ours importer(memory, options.kernel, 0, true);
    fmt::print("\nencode imported memory, streaming, against ISA-L between process_vm_readv and process_vm_writev\n");
    for (const auto& [k, m] : options.shapes) {
        for (const size_t block : options.blocks) {
            const Job job{Operation::kEncode, k, m, block};
            Stripes stripes{memory, true};
            std::vector<uint8_t> copy(job.stripe_size());
            Stripes staged{copy};
            const Contender encode = isal(job, staged, options.kernel);
            const Contender peer = [&](size_t count) {
                for (; count > 0; --count) {
                    uint8_t* stripe = stripes.next(copy.size());
                    const auto cross = [&](auto call, size_t offset, size_t size) {
                        const iovec here{&copy[offset], size};
                        const iovec there{stripe + offset, size};
                        if (call(::getpid(), &here, 1, &there, 1, 0) < 0) throw std::runtime_error("a copy failed");
                    };
                    cross(::process_vm_readv, 0, job.output_offset());
                    encode(1);
                    cross(::process_vm_writev, job.output_offset(), job.m * job.block);
                }
            };
            const auto times = race({importer.contender(job, stripes), peer}, options.rounds);
            fmt::print("{:>7} {:>5} KiB {:8.2f} GB/s {:6.2f}x\n", fmt::format("{}+{}", k, m), block >> 10,
                       gigabytes_per_second(job, times[0]), times[1] / times[0]);
        }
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
    std::vector<std::string> parts{"threads", "imported", "task"};
    for (const Part& part : kParts) parts.emplace_back(part.name);
    app.add_option("--only", options.only, "Some of the parts")->transform(CLI::IsMember(parts, CLI::ignore_case));
    const auto read_shapes = [&](const std::vector<size_t>& numbers) {
        options.shapes.clear();
        for (size_t i = 0; i + 1 < numbers.size(); i += 2) options.shapes.emplace_back(numbers[i], numbers[i + 1]);
        if (numbers.size() % 2 != 0) throw CLI::ValidationError("--shapes", "each code is K+M");
    };
    app.add_option_function<std::vector<size_t>>("--shapes", read_shapes, "Other codes, as in: 17+3 64+16")
        ->delimiter('+');
    app.add_option("--blocks", options.blocks, "Other block sizes, as in: 16K 10M")
        ->transform(CLI::AsSizeValue(false))
        ->check([](const std::string& bytes) {
            return std::stoull(bytes) % 1024 == 0 && bytes != "0" ? "" : "use whole KiB";
        });
    app.add_option("--seed", options.seed, "Chooses the lost blocks");
    app.add_option("--rounds", options.rounds, "Rounds for each figure, of which the median counts")
        ->check(CLI::Range(1, 1000));
    CLI11_PARSE(app, argc, argv);

    const auto wanted = [&](std::string_view part) {
        return options.only.empty() || std::ranges::count(options.only, part) > 0;
    };
    const std::span<uint8_t> memory = random_memory();
    Ours ours(memory, options.kernel, 0);
    fmt::print("{}; softdpu kernel {}; ISA-L {}\n", cpu_name(), ours.kernel(), isal_version());
    if (isal_version() < "2.31" && ours.kernel().ends_with("gfni")) {
        throw std::runtime_error(
            "this ISA-L has no GFNI and is no fair peer; put 2.31 or later in .deps/isal, install "
            "micromamba, or choose --kernel avx2");
    }
    for (const Part& part : kParts) {
        if (wanted(part.name)) compare_all(part, memory, ours, options);
    }
    if (wanted("threads")) show_scaling(memory, ours, options);
    if (wanted("imported")) show_imported(memory, options);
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
