// SPDX-License-Identifier: Apache-2.0
// What Core itself costs: one task, idle contexts, and many objects.
#include <CLI/CLI.hpp>
#include <cstdlib>
#include <cstring>

#include "rig.hpp"

namespace softdpu::bench {
namespace {

void show_task_cost(int rounds) {
    Rig rig;
    const Contender bare = [](size_t count) {
        // Through a pointer, as a task's copy is of a size that the compiler does not know.
        void* (*volatile const copy)(void*, const void*, size_t) = std::memcpy;
        alignas(64) static uint8_t bytes[2][Rig::kCopySize];
        for (; count > 0; --count) copy(bytes[0], bytes[1], Rig::kCopySize);
    };
    const auto times = race({rig.copier(), bare}, rounds);
    fmt::print("\none DMA task of {} bytes, from setting its buffers to its status: {:.1f} ns; memcpy: {:.1f} ns\n",
               Rig::kCopySize, times[0] * 1e9, times[1] * 1e9);
}

int run(int argc, char** argv) {
    int rounds = 11;
    std::string only;
    CLI::App app("Time a task, and show how costs grow with the number of objects");
    app.add_option("--only", only, "One part")->transform(CLI::IsMember({"task", "idle", "growth"}, CLI::ignore_case));
    app.add_option("--rounds", rounds, "Rounds for each figure")->check(CLI::Range(1, 1000));
    CLI11_PARSE(app, argc, argv);

    ::setenv("SOFTDPU_THREADS", "0", 1);
    fmt::print("{}\n", cpu_name());
    if (only.empty() || only == "task") show_task_cost(rounds);
    if (only.empty() || only == "idle") show_idle_cost(rounds);
    if (only.empty() || only == "growth") show_growth(rounds);
    return 0;
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) {
    try {
        return softdpu::bench::run(argc, argv);
    } catch (const std::exception& error) {
        fmt::print(stderr, "softdpu_bench_core: {}\n", error.what());
        return 1;
    }
}
