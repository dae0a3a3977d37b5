// SPDX-License-Identifier: Apache-2.0
// Comch between two processes that poll, on each transport.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "measure.hpp"
#include "parts.hpp"

int main(int argc, char** argv) {
    using namespace softdpu::bench;
    std::vector<std::string> transports{"shm", "tcp", "ucx"};
    std::vector<std::string> parts{"round-trips", "streams", "set-up"};
    ComchOptions options;
    CLI::App app("Measures Comch between two processes, beside sockets and ucx_perftest.");
    app.add_option("--transport", transports, "Which transports")->check(CLI::IsMember(transports));
    app.add_option("--only", parts, "Which parts")->check(CLI::IsMember(parts));
    app.add_option("--connections", options.connections, "Round trips: how many clients; baselines are shown for 1")
        ->check(CLI::Range(1, 512));
    app.add_option("--sizes", options.sizes, "Streams: the bytes in each message")->check(CLI::Range(1, 16 << 20));
    app.add_option("--clients", options.clients, "Set-up: how many clients")->check(CLI::Range(1, 60000));
    app.add_option("--members", options.members, "Set-up: how many producers or consumers")->check(CLI::Range(1, 4096));
    app.add_option("--rounds", options.rounds, "Rounds of 10 to 20 ms for each figure")->check(CLI::Range(1, 200));
    CLI11_PARSE(app, argc, argv);

    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
    std::string node = std::filesystem::temp_directory_path() / "softdpu-bench-XXXXXX";
    if (::mkdtemp(node.data()) == nullptr) return std::perror("mkdtemp"), 1;
    ::setenv("SOFTDPU_DIR", node.c_str(), 1);
    ::unsetenv("SOFTDPU_NODE");
    int result = 0;
    try {
        fmt::print("{}; CPUs {} and {}; medians of {} rounds\n", cpu_name(), cpu_number(0), cpu_number(1),
                   options.rounds);
        for (const std::string& part : parts) {
            const auto time = part == "round-trips" ? time_round_trips : part == "streams" ? time_streams : time_set_up;
            for (const std::string& transport : transports) time(transport, options);
        }
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        result = 1;
    }
    std::filesystem::remove_all(node);
    return result;
}
