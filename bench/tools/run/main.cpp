// SPDX-License-Identifier: Apache-2.0
// The time from starting a program to its end, under `softdpu run` and directly; and the stages of a DOCA program's
// start.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "measure.hpp"

namespace softdpu::bench {
namespace {

using Command = std::vector<std::string>;

constexpr int kRounds = 21;

void run_to_end(Command command, int output) {
    std::vector<char*> words;
    for (std::string& word : command) words.push_back(word.data());
    words.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t child = 0;
    int status = -1;
    if (::posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ) == 0) ::waitpid(child, &status, 0);
    ::posix_spawn_file_actions_destroy(&actions);
    if (status != 0) throw std::runtime_error(command[0] + " failed");
}

Contender running(const Command& command) {
    static const int kNowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
    return [command](size_t count) {
        for (; count > 0; --count) run_to_end(command, kNowhere);
    };
}

Command operator+(Command first, const Command& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Command loop_over(const std::string& program, int count) {
    return {"/bin/sh", "-ec", R"(i=0; while [ $i -lt $1 ]; do "$0"; i=$((i + 1)); done)", program,
            std::to_string(count)};
}

void compare(const std::string& tool, const char* name, const Command& command, int rounds) {
    const auto times = race({running(command), running(Command{tool, "run", "--"} + command),
                             running(Command{tool, "run", "--check", "--"} + command)},
                            rounds, 0.002);
    fmt::print("{:<34}{:>10.2f}{:>10.2f}{:>9.2f}x{:>13.2f}\n", name, times[0] * 1e3, times[1] * 1e3,
               times[1] / times[0], times[2] * 1e3);
}

void print_stages(const std::string& program) {
    constexpr std::array kStages{"exec and load", "device list", "device open", "first context", "first mmap"};
    int ends[2];
    if (::pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) throw std::runtime_error("cannot make a pipe");
    std::array<std::vector<double>, kStages.size()> durations;
    for (int round = 0; round < 5 * kRounds; ++round) {
        std::array<double, kStages.size() + 1> times{seconds_now()};
        run_to_end({program}, ends[1]);
        if (::read(ends[0], &times[1], kStages.size() * sizeof(double)) <= 0)
            throw std::runtime_error("the program gave no times");
        for (size_t i = 0; i < kStages.size(); ++i) durations[i].push_back(times[i + 1] - times[i]);
    }
    fmt::print("\nA DOCA program's start, in ms\n");
    for (size_t i = 0; i < kStages.size(); ++i) fmt::print("{:<34}{:>10.3f}\n", kStages[i], median(durations[i]) * 1e3);
}

void run() {
    const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const std::string tool = folder / "softdpu";
    const std::string doca_program = folder / "run_bench_program";
    fmt::print("{}\n{:<34}{:>10}{:>10}{:>10}{:>13}\n", cpu_name(), "ms", "direct", "run", "ratio", "run --check");
    compare(tool, "A plain program", {"/bin/true"}, kRounds);
    compare(tool, "A program that may load plugins", {"/bin/bash", "-c", ":"}, kRounds);
    compare(tool, "A DOCA program", {doca_program}, kRounds);
    compare(tool, "A shell, 100 plain children", loop_over("/bin/true", 100), 5);
    compare(tool, "A shell, 10 DOCA children", loop_over(doca_program, 10), 5);
    fmt::print("{:<34}{:>10.2f}\n", "softdpu env", race({running({tool, "env"})}, kRounds, 0.002)[0] * 1e3);
    print_stages(doca_program);
}

}  // namespace
}  // namespace softdpu::bench

int main() try {
    softdpu::bench::run();
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "softdpu_bench_run: {}\n", error.what());
    return 1;
}
