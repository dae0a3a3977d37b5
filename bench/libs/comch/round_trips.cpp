// SPDX-License-Identifier: Apache-2.0
// Comch's round trip on each transport beside its baselines, and what many connections cost.

#include <deque>

#include "ends.hpp"
#include "measure.hpp"
#include "node.hpp"
#include "parts.hpp"
#include "sockets.hpp"
#include "ucx_perftest.hpp"

namespace softdpu::bench {
namespace {

/// What the server's process is told to do. An echo is followed by its count.
enum Order : uint8_t { kEchoComch, kEchoUnix, kEchoTcp, kAccept, kMemory, kWait };

struct Figures {
    double one_busy, in_turn, unix_socket, tcp_socket;  // Seconds per round trip.
    double server_kib, client_kib, waiting_cpu;
};

void ping(ClientEnd& client, size_t count) {
    for (const std::array<uint8_t, kMessageSize> message{}; count > 0; --count) {
        if (!client.send(message)) ok(DOCA_ERROR_AGAIN);
        client.progress_until([&] {
            return client.received_bytes == client.submitted * kMessageSize &&
                   client.submitted - client.completed < kWindow;
        });
    }
}

void serve(const Child& client, const SocketPair& local, const SocketPair& tcp) {
    pin(1);
    ServerEnd server;
    server.echoes = true;
    size_t expected = 0;
    client.say(0);
    for (;;) {
        const auto order = static_cast<Order>(client.hear());
        const size_t count = order < kAccept ? static_cast<size_t>(client.hear()) : 0;
        if (order == kEchoComch) {
            expected += count;
            spin_until([&] { return !server.progress() && server.received >= expected; });
        }
        if (order == kEchoUnix) local.echo(count);
        if (order == kEchoTcp) tcp.echo(count);
        if (order == kAccept) spin_until([&] { return server.progress(), client.has_spoken(); });
        if (order == kMemory) client.say(memory_kib());
        if (order == kWait) client.say(server.cpu_while_waiting());
    }
}

/// `pings`, with the server told to answer it.
Contender against(const Child& server, Order order, const Contender& pings) {
    return [&server, order, pings](size_t count) {
        server.say(order);
        server.say(static_cast<double>(count));
        pings(count);
    };
}

Figures measure(size_t connections, int rounds) {
    const SocketPair local = SocketPair::local();
    const SocketPair tcp = SocketPair::tcp();
    const Child server([&](const Child& client) { serve(client, local, tcp); });
    pin(0);
    server.hear();
    const auto ask = [&](Order order) { return server.say(order), server.hear(); };
    const auto racer = [&](Order order, const Contender& pings) { return against(server, order, pings); };

    const double server_before = ask(kMemory);
    const double client_before = memory_kib();
    server.say(kAccept);
    std::deque<ClientEnd> clients(connections);
    ask(kMemory);
    size_t turn = 0;
    const Contender in_turn = racer(kEchoComch, [&](size_t count) {
        for (; count > 0; --count) ping(clients[turn++ % connections], 1);
    });
    // The other connections stay quiet in this race, and all are busy in the next.
    const auto times = race({racer(kEchoComch, [&](size_t count) { ping(clients[0], count); }),
                             racer(kEchoUnix, [&](size_t count) { local.ping(count); }),
                             racer(kEchoTcp, [&](size_t count) { tcp.ping(count); })},
                            rounds, 0.02);
    in_turn(connections);
    const double all = race({in_turn}, rounds, 0.02)[0];
    const auto each = [&](double kib) { return kib / static_cast<double>(connections); };
    return {times[0],  all, times[1], times[2], each(ask(kMemory) - server_before), each(memory_kib() - client_before),
            ask(kWait)};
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
        ClientEnd plain;
        ::setenv("SOFTDPU_NODE", node.address().c_str(), 1);
        ClientEnd encrypted;
        for (const double seconds : race({against(server, kEchoComch, [&](size_t count) { ping(plain, count); }),
                                          against(server, kEchoComch, [&](size_t count) { ping(encrypted, count); })},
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

/// Seconds per round trip, over `transports` or else UCX's choice.
std::optional<double> tag_lat(const char* transports) {
    const auto one_way = ucx_perftest_seconds(transports, fmt::format("-t tag_lat -s {} -n 500000", kMessageSize));
    return one_way ? std::optional(2 * *one_way) : std::nullopt;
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
        row("ucx_perftest, shared memory", tag_lat("sm"), 1.5);
    }
    if (transport == "tcp") row("bare TCP", figures.tcp_socket, 1.25);
    if (transport == "ucx") row("ucx_perftest", tag_lat(nullptr), 1.3);
}

}  // namespace

void time_round_trips(const std::string& transport, const ComchOptions& options) {
    fmt::print("\n{}: round trips of {} bytes\n", transport, kMessageSize);
    fmt::print("  connections  one busy, ns  each in turn, ns  server KiB each  client KiB each  CPU waiting\n");
    for (const size_t count : options.connections) {
        const Figures figures = measure_apart(transport, [&] { return measure(count, options.rounds); });
        fmt::print("  {:11}  {:12.0f}  {:16.0f}  {:15.0f}  {:15.0f}  {:10.3f}%\n", count, figures.one_busy * 1e9,
                   figures.in_turn * 1e9, figures.server_kib, figures.client_kib, figures.waiting_cpu * 100);
        if (count == 1) compare(transport, figures);
    }
    if (transport == "tcp") compare_encryption(options.rounds);
}

}  // namespace softdpu::bench
