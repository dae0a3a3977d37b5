// SPDX-License-Identifier: Apache-2.0
// Comch's round trip on each transport beside its baselines, and what many connections cost.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <bit>
#include <deque>
#include <filesystem>

#include "contenders.hpp"
#include "measure.hpp"
#include "node.hpp"
#include "process.hpp"

namespace softdpu::bench {
namespace {

/// What the server's process is told to do. An echo is followed by its count.
enum Order : uint8_t { kEchoComch, kEchoUnix, kEchoTcp, kAccept, kMemory, kWait };

struct Figures {
    double one_busy, in_turn, unix_socket, tcp_socket;  // Seconds per round trip.
    double server_kib, client_kib, waiting_cpu;
};

void serve(const Child& client, const SocketPair& local, const SocketPair& tcp) {
    pin(1);
    EchoServer server;
    client.say(0);
    for (;;) {
        const auto order = static_cast<Order>(client.hear());
        const size_t count = order < kAccept ? static_cast<size_t>(client.hear()) : 0;
        if (order == kEchoComch) server.echo(count);
        if (order == kEchoUnix) local.echo(count);
        if (order == kEchoTcp) tcp.echo(count);
        if (order == kAccept) spin_until([&] { return server.progress(), client.has_spoken(); });
        if (order == kMemory) client.say(memory_kib());
        if (order == kWait) client.say(server.cpu_while_waiting());
    }
}

/// `ping`, with the server told to answer it.
Contender against(const Child& server, Order order, const Contender& ping) {
    return [&server, order, ping](size_t count) {
        server.say(order);
        server.say(static_cast<double>(count));
        ping(count);
    };
}

Figures measure(size_t connections, int rounds) {
    const SocketPair local = SocketPair::local();
    const SocketPair tcp = SocketPair::tcp();
    const Child server([&](const Child& client) { serve(client, local, tcp); });
    pin(0);
    server.hear();
    const auto ask = [&](Order order) { return server.say(order), server.hear(); };
    const auto racer = [&](Order order, const Contender& ping) { return against(server, order, ping); };

    const double server_before = ask(kMemory);
    const double client_before = memory_kib();
    server.say(kAccept);
    std::deque<PingClient> clients(connections);
    ask(kMemory);
    size_t turn = 0;
    const Contender in_turn = racer(kEchoComch, [&](size_t count) {
        for (; count > 0; --count) clients[turn++ % connections].ping(1);
    });
    // The other connections stay quiet in this race, and all are busy in the next.
    const auto times = race({racer(kEchoComch, [&](size_t count) { clients[0].ping(count); }),
                             racer(kEchoUnix, [&](size_t count) { local.ping(count); }),
                             racer(kEchoTcp, [&](size_t count) { tcp.ping(count); })},
                            rounds, 0.02);
    in_turn(connections);
    const double all = race({in_turn}, rounds, 0.02)[0];
    const auto each = [&](double kib) { return kib / static_cast<double>(connections); };
    return {times[0],  all, times[1], times[2], each(ask(kMemory) - server_before), each(memory_kib() - client_before),
            ask(kWait)};
}

/// In fresh processes, so that no run inherits another's memory or transport.
Figures measure_apart(const std::string& transport, size_t connections, int rounds) {
    using Numbers = std::array<double, sizeof(Figures) / sizeof(double)>;
    const Child child([&](const Child& parent) {
        ::setenv("SOFTDPU_TRANSPORT", transport.c_str(), 1);
        for (const double number : std::bit_cast<Numbers>(measure(connections, rounds))) parent.say(number);
    });
    Numbers numbers{};
    for (double& number : numbers) number = child.hear();
    return std::bit_cast<Figures>(numbers);
}

/// Seconds per round trip on `tcp` for two clients of one server: a plain one, and one that came through a node.
std::array<double, 2> measure_encryption(int rounds) {
    const Child child([&](const Child& parent) {
        ::setenv("SOFTDPU_TRANSPORT", "tcp", 1);
        const Node node;
        const Child server([&](const Child& client) { serve(client, {}, {}); });
        pin(0);
        server.hear();
        server.say(kAccept);
        PingClient plain;
        ::setenv("SOFTDPU_NODE", node.address().c_str(), 1);
        PingClient encrypted;
        for (const double seconds : race({against(server, kEchoComch, [&](size_t count) { plain.ping(count); }),
                                          against(server, kEchoComch, [&](size_t count) { encrypted.ping(count); })},
                                         rounds, 0.02)) {
            parent.say(seconds);
        }
    });
    return {child.hear(), child.hear()};
}

void compare_encryption(int rounds) {
    constexpr double kGoal = 1.3;
    const auto [plain, encrypted] = measure_encryption(rounds);
    fmt::print("  under TLS {:.0f} ns, plain {:.0f} ns: {:.3f} of that (goal: at most {}, {})\n", encrypted * 1e9,
               plain * 1e9, encrypted / plain, kGoal, encrypted / plain <= kGoal ? "met" : "missed");
}

void compare(const std::string& transport, const Figures& figures) {
    const auto row = [&](const char* baseline, std::optional<double> seconds, double goal) {
        if (!seconds) return fmt::print("  {:<28} could not run\n", baseline);
        const double ratio = figures.one_busy / *seconds;
        fmt::print("  {:<28} {:7.0f} ns; Comch takes {:.3f} of that (goal: at most {}, {})\n", baseline, *seconds * 1e9,
                   ratio, goal, ratio <= goal ? "met" : "missed");
    };
    if (transport == "shm") {
        row("polled Unix socket", figures.unix_socket, 0.125);
        row("ucx_perftest, shared memory", ucx_perftest("sm"), 1.5);
    }
    if (transport == "tcp") row("bare TCP", figures.tcp_socket, 1.25);
    if (transport == "ucx") row("ucx_perftest", ucx_perftest(nullptr), 1.3);
}

void run(const std::vector<std::string>& transports, const std::vector<size_t>& counts, int rounds) {
    fmt::print("{}; CPUs {} and {}; round trips of {} bytes, median of {} rounds\n", cpu_name(), cpu_number(0),
               cpu_number(1), kMessageSize, rounds);
    for (const std::string& transport : transports) {
        fmt::print(
            "\n{}\n  connections  one busy, ns  each in turn, ns  server KiB each  client KiB each  CPU waiting\n",
            transport);
        for (const size_t count : counts) {
            const Figures figures = measure_apart(transport, count, rounds);
            fmt::print("  {:11}  {:12.0f}  {:16.0f}  {:15.0f}  {:15.0f}  {:10.3f}%\n", count, figures.one_busy * 1e9,
                       figures.in_turn * 1e9, figures.server_kib, figures.client_kib, figures.waiting_cpu * 100);
            if (count == 1) compare(transport, figures);
        }
        if (transport == "tcp") compare_encryption(rounds);
    }
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) {
    std::vector<std::string> transports{"shm", "tcp", "ucx"};
    std::vector<size_t> counts{1, 50, 500};
    int rounds = 15;
    CLI::App app("Measures Comch between two processes, beside sockets and ucx_perftest.");
    app.add_option("--transport", transports, "Which transports")->check(CLI::IsMember(transports));
    app.add_option("--connections", counts, "How many clients; baselines are shown for 1")->check(CLI::Range(1, 512));
    app.add_option("--rounds", rounds, "Rounds of 20 ms for each figure")->check(CLI::Range(1, 200));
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
        softdpu::bench::run(transports, counts, rounds);
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        result = 1;
    }
    std::filesystem::remove_all(node);
    return result;
}
