// SPDX-License-Identifier: Apache-2.0
// What the diagnostics add to a task. They are set as the library loads, so each contender is a process of its own.
#include <doca_erasure_coding.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "libs/dma/copier.hpp"

namespace softdpu::bench {
namespace {

struct Workload {
    const char* name;
    size_t size;
    bool encodes;
    bool allocates;
};
constexpr Workload kWorkloads[] = {
    {"DMA, 64 B", 64, false, false},        {"DMA, 4 KiB", 4096, false, false},
    {"DMA, 64 KiB", 65536, false, false},   {"DMA, 64 KiB, new task", 65536, false, true},
    {"EC 4+2, 64 KiB", 65536, true, false},
};

Contender with_new_task(const Copier& copier, doca_mmap* from, doca_mmap* to, size_t size) {
    return [=, &copier, source = Copier::start_of(from), destination = Copier::start_of(to)](size_t count) {
        for (; count > 0; --count) {
            doca_buf* bufs[2]{};
            doca_dma_task_memcpy* copy = nullptr;
            ok(doca_buf_inventory_buf_get_by_data(copier.inventory(), from, source, size, &bufs[0]));
            ok(doca_buf_inventory_buf_get_by_addr(copier.inventory(), to, destination, size, &bufs[1]));
            ok(doca_dma_task_memcpy_alloc_init(copier.dma(), bufs[0], bufs[1], {}, &copy));
            doca_task* task = doca_dma_task_memcpy_as_task(copy);
            copier.run(task);
            doca_task_free(task);
            for (doca_buf* buf : bufs) ok(doca_buf_dec_refcount(buf, nullptr));
        }
    };
}

Contender encoding(const Copier& copier, doca_mmap* from, doca_mmap* to, size_t size) {
    doca_ec* ec = nullptr;
    doca_ec_matrix* matrix = nullptr;
    doca_buf* source = nullptr;
    doca_buf* parity = nullptr;
    doca_ec_task_create* create = nullptr;
    const auto ignore = [](doca_ec_task_create*, doca_data, doca_data) {};
    ok(doca_ec_create(copier.device(), &ec));
    ok(doca_ec_task_create_set_conf(ec, ignore, ignore, 1));
    ok(doca_pe_connect_ctx(copier.engine(), doca_ec_as_ctx(ec)));
    ok(doca_ctx_start(doca_ec_as_ctx(ec)));
    ok(doca_ec_matrix_create(ec, DOCA_EC_MATRIX_TYPE_CAUCHY, 4, 2, &matrix));
    ok(doca_buf_inventory_buf_get_by_data(copier.inventory(), from, Copier::start_of(from), size, &source));
    ok(doca_buf_inventory_buf_get_by_addr(copier.inventory(), to, Copier::start_of(to), size, &parity));
    ok(doca_ec_task_create_allocate_init(ec, matrix, source, parity, {}, &create));
    return [&copier, parity, task = doca_ec_task_create_as_task(create)](size_t count) {
        for (; count > 0; --count) {
            ok(doca_buf_reset_data_len(parity));
            copier.run(task);
        }
    };
}

/// Writes the seconds that a task of each workload takes.
void measure() {
    alignas(4096) static uint8_t memory[2][65536];
    std::ranges::fill(memory[0], 1);
    for (const Workload& work : kWorkloads) {
        const Copier copier;
        doca_mmap* from = copier.map(memory[0]);
        doca_mmap* to = copier.map(memory[1]);
        const Contender contender = work.encodes     ? encoding(copier, from, to, work.size)
                                    : work.allocates ? with_new_task(copier, from, to, work.size)
                                                     : copier.contender(from, to, {work.size});
        fmt::print("{}\n", race({contender}, 9, 0.002)[0]);
    }
}

std::vector<double> measure_with(const std::vector<std::string>& variables) {
    int ends[2];
    if (::pipe2(ends, O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
    const pid_t child = ::fork();
    if (child == 0) {
        ::dup2(ends[1], STDOUT_FILENO);
        ::dup2(::open("/dev/null", O_WRONLY), STDERR_FILENO);
        std::vector<const char*> environment;
        environment.reserve(variables.size() + 1);
        for (const std::string& variable : variables) environment.push_back(variable.c_str());
        environment.push_back(nullptr);
        ::execle("/proc/self/exe", "softdpu_bench_diagnostics", "--measure", nullptr, environment.data());
        ::_exit(127);
    }
    ::close(ends[1]);
    std::ifstream output(fmt::format("/proc/self/fd/{}", ends[0]));
    std::vector<double> times(std::size(kWorkloads));
    for (double& time : times) output >> time;
    ::close(ends[0]);
    int status = 0;
    if (::waitpid(child, &status, 0) != child || status != 0 || !output)
        throw std::runtime_error("a measurement failed");
    return times;
}

void compare(const std::string& baseline, int rounds) {
    const std::string trace = std::filesystem::temp_directory_path() / fmt::format("softdpu-trace-{}", ::getpid());
    std::vector<std::pair<const char*, std::vector<std::string>>> modes{
        {"off", {}},
        {"check", {"SOFTDPU_CHECK=abort", "SOFTDPU_CHECK_IGNORE=alive-at-exit"}},
        {"stats", {"SOFTDPU_STATS=on"}},
        {"trace", {"SOFTDPU_TRACE=" + trace}},
    };
    if (!baseline.empty()) {
        if (!std::filesystem::exists(baseline + "/libdoca_dma.so.2"))
            throw std::runtime_error("the baseline has no libdoca_dma.so.2");
        modes.insert(modes.begin(), {"without", {fmt::format("LD_LIBRARY_PATH={0}:{0}/softdpu", baseline)}});
    }
    std::vector samples(modes.size(), std::vector<std::vector<double>>(std::size(kWorkloads)));
    for (int round = 0; round < rounds; ++round) {
        for (size_t mode = 0; mode < modes.size(); ++mode) {
            const std::vector<double> times = measure_with(modes[mode].second);
            for (size_t work = 0; work < times.size(); ++work) samples[mode][work].push_back(times[work]);
        }
    }
    std::filesystem::remove(trace);
    fmt::print("A task from submit to callback on {}: nanoseconds, and then times as long\n{:<22}", cpu_name(), "");
    for (const auto& [name, variables] : modes) fmt::print(" {:>8}", name);
    for (size_t work = 0; work < std::size(kWorkloads); ++work) {
        const double plain = median(samples[0][work]);
        fmt::print("\n{:<22} {:>8.1f}", kWorkloads[work].name, plain * 1e9);
        for (size_t mode = 1; mode < modes.size(); ++mode) fmt::print(" {:>8.3f}", median(samples[mode][work]) / plain);
    }
    fmt::print("\n");
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) {
    CLI::App app("The cost of checks, statistics and traces, and of their hooks when they are off");
    std::string baseline = SOFTDPU_BASELINE;
    int rounds = 31;
    app.add_option("--baseline", baseline, "The lib folder of a build with SOFTDPU_WITHOUT_PROBES defined");
    app.add_option("--rounds", rounds, "Processes for each column")->check(CLI::Range(1, 1000));
    const CLI::Option& measure = *app.add_flag("--measure")->group("");
    CLI11_PARSE(app, argc, argv);
    try {
        measure ? softdpu::bench::measure() : softdpu::bench::compare(baseline, rounds);
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 1;
    }
}
