// SPDX-License-Identifier: Apache-2.0
// What it costs to open and close connections, producers and consumers, as their numbers grow.
#include <sys/resource.h>

#include <deque>

#include "ends.hpp"
#include "measure.hpp"
#include "parts.hpp"

namespace softdpu::bench {
namespace {

/// Seconds for each client.
struct ClientFigures {
    double connect, reconnect, close;
};

/// Seconds for each consumer, or each buffer.
struct MemberFigures {
    double start, first_send, send, stop;
};

template <class Work>
double seconds_each(size_t count, Work&& work) {
    const double start = seconds_now();
    work();
    return (seconds_now() - start) / static_cast<double>(count);
}

/// Makes progress until the other process speaks.
void serve_until_told(const ComchEnd& end, const Child& other) {
    uint32_t turn = 0;
    end.progress_until([&] { return ++turn % 256 == 0 && other.has_spoken(); });
    other.hear();
}

ClientFigures measure_clients(size_t count) {
    const Child server_side([](const Child& client_side) {
        pin(1);
        const ServerEnd server;
        client_side.say(0);
        serve_until_told(server, client_side);
        server.progress_until([&] { return server.clients == 0; });
        client_side.say(0);
    });
    pin(0);
    server_side.hear();
    constexpr size_t kVisits = 100;
    std::deque<ClientEnd> clients(1);
    return {seconds_each(count, [&] { clients.resize(count + 1); }),
            seconds_each(kVisits,
                         [] {
                             for (size_t i = 0; i < kVisits; ++i) const ClientEnd visitor;
                         }),
            seconds_each(count, [&] {
                clients.clear();
                server_side.say(0);
                server_side.hear();
            })};
}

/// The consumers share one engine. Either one producer sends to each of `count` consumers in turn, or each of `count`
/// producers, on engines of their own, sends to one consumer.
MemberFigures measure_members(size_t count, bool fan_in) {
    constexpr size_t kSends = 20'000;
    const Child server_side([&](const Child& client_side) {
        pin(1);
        const ServerEnd server;
        client_side.say(0);
        server.progress_until([&] { return server.clients == 1; });
        std::deque<Buffers> buffers;
        std::deque<ConsumerEnd> consumers;
        while (buffers.size() < (fan_in ? 1 : count)) buffers.emplace_back(server.device, kWindow, 64, false);
        client_side.say(seconds_each(count, [&] {
            for (const Buffers& own : buffers) consumers.emplace_back(server, own, server.engine);
        }));
        serve_until_told(server, client_side);
        client_side.say(seconds_each(count, [&] {
            while (!consumers.empty()) consumers.pop_back();
        }));
    });
    pin(0);
    server_side.hear();
    const ClientEnd client;
    client.progress_until([&] { return server_side.has_spoken(); });
    MemberFigures figures{.start = server_side.hear(), .first_send = 0, .send = 0, .stop = 0};
    while (client.progress()) {
    }
    const Buffers source(client.device, 1, 64, true);
    std::deque<ProducerEnd> producers;
    const double producers_start = seconds_each(count, [&] {
        while (producers.size() < (fan_in ? count : 1)) producers.emplace_back(client);
    });
    size_t turn = 0;
    const auto send_in_turn = [&](size_t sends) {
        for (; sends > 0; --sends, ++turn) {
            ProducerEnd& producer = producers[turn % producers.size()];
            const uint32_t consumer = client.consumers[turn % client.consumers.size()];
            producer.progress_until([&] { return producer.send(consumer, source.all[0]); });
            producer.progress_until([&] { return producer.completed == producer.submitted; });
        }
    };
    figures.first_send = seconds_each(count, [&] { send_in_turn(count); });
    figures.send = seconds_each(kSends, [&] { send_in_turn(kSends); });
    const double producers_stop = seconds_each(count, [&] { producers.clear(); });
    server_side.say(0);
    figures.stop = server_side.hear();
    if (fan_in) figures.start = producers_start, figures.stop = producers_stop;
    return figures;
}

/// How many connections fit within the limit on descriptors.
size_t most_connections(const std::string& transport) {
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    return transport == "ucx" ? 100 : files.rlim_cur / (transport == "shm" ? 6 : 8);
}

}  // namespace

void time_set_up(const std::string& transport, const ComchOptions& options) {
    const auto apart = [&](auto measure) {
        return measure_apart(transport, [&] {
            ::setenv("SOFTDPU_PROFILE", "unlimited", 1);
            return measure();
        });
    };
    fmt::print("\n{}: set-up, in microseconds each\n  {:>9}  {:>8}  {:>26}  {:>8}\n", transport, "clients", "connect",
               "one more connects and goes", "close");
    for (const size_t wanted : options.clients) {
        const size_t count = std::min(wanted, most_connections(transport));
        const auto [connect, reconnect, close] = apart([&] { return measure_clients(count); });
        fmt::print("  {:9}  {:8.0f}  {:26.0f}  {:8.0f}\n", count, connect * 1e6, reconnect * 1e6, close * 1e6);
        if (count < wanted) break;
    }
    for (const bool fan_in : {false, true}) {
        fmt::print("  {:>9}  {:>8}  {:>10}  {:>14}  {:>8}\n", fan_in ? "producers" : "consumers", "start", "first send",
                   "a send in turn", "stop");
        for (const size_t wanted : options.members) {
            const size_t count = std::min(wanted, most_connections(transport));
            const auto [start, first_send, send, stop] = apart([&] { return measure_members(count, fan_in); });
            fmt::print("  {:9}  {:8.0f}  {:10.1f}  {:14.2f}  {:8.0f}\n", count, start * 1e6, first_send * 1e6,
                       send * 1e6, stop * 1e6);
            if (count < wanted) break;
        }
    }
}

}  // namespace softdpu::bench
