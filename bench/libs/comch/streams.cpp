// SPDX-License-Identifier: Apache-2.0
// Streams in one direction, of messages and of buffers, beside ucx_perftest's. A round ends when all has been received.
#include "ends.hpp"
#include "measure.hpp"
#include "parts.hpp"
#include "ucx_perftest.hpp"

namespace softdpu::bench {
namespace {

constexpr size_t kLargestMessage = 65536;
/// A batch is submitted without DOCA_TASK_SUBMIT_FLAG_FLUSH, but for its last task.
constexpr size_t kBatch = 32;
constexpr int kRoundsInPass = 3;

/// Seconds for each message.
struct StreamFigures {
    double singly, in_batches;
};

/// Submits `count` tasks by `send`, `batch` at a time whenever the window has room, and waits for their callbacks.
template <class Send>
void stream(const ComchEnd& end, size_t count, size_t batch, Send&& send) {
    const size_t total = end.submitted + count;
    end.progress_until([&] {
        while (end.submitted < total && end.submitted - end.completed + batch <= kWindow) {
            for (size_t left = std::min(batch, total - end.submitted); left > 0; --left) {
                if (!send(left == 1)) return false;
            }
        }
        return end.completed == total;
    });
}

/// Serves the rounds that `race_streams` announces. `bytes` counts what has come.
void receive_rounds(const Child& sender, const ComchEnd& end, const size_t& bytes, size_t size) {
    for (size_t expected = 0;; sender.say(0)) {
        expected += static_cast<size_t>(sender.hear()) * size;
        end.progress_until([&] { return bytes == expected; });
    }
}

template <class Send>
StreamFigures race_streams(const Child& receiver, const ComchEnd& end, int rounds, Send&& send) {
    const auto contender = [&](size_t batch) {
        return [&, batch](size_t count) {
            receiver.say(static_cast<double>(count));
            stream(end, count, batch, send);
            spin_until([&] { return receiver.has_spoken(); });
            receiver.hear();
        };
    };
    const auto times = race({contender(1), contender(kBatch)}, rounds);
    return {times[0], times[1]};
}

StreamFigures stream_messages(size_t size, int rounds) {
    const Child receiver([&](const Child& sender) {
        pin(1);
        const ServerEnd server;
        sender.say(0);
        server.progress_until([&] { return sender.has_spoken(); });
        receive_rounds(sender, server, server.received_bytes, size);
    });
    pin(0);
    receiver.hear();
    ClientEnd client;
    const std::vector<uint8_t> message(size, 1);
    return race_streams(receiver, client, rounds, [&](bool flush) { return client.send(message, flush); });
}

StreamFigures stream_buffers(size_t size, int rounds) {
    const Child receiver([&](const Child& sender) {
        pin(1);
        const ServerEnd server;
        sender.say(0);
        server.progress_until([&] { return server.clients == 1; });
        const ConsumerEnd consumer(server, Buffers(server.device, 4 * kWindow, size, false));
        sender.say(0);
        receive_rounds(sender, consumer, consumer.received_bytes, size);
    });
    pin(0);
    receiver.hear();
    const ClientEnd client;
    client.progress_until([&] { return receiver.has_spoken(); });
    receiver.hear();
    while (client.progress()) {
    }
    ProducerEnd producer(client);
    const Buffers source(client.device, 1, size, true);
    return race_streams(receiver, producer, rounds,
                        [&](bool flush) { return producer.send(client.consumers[0], source.all[0], flush); });
}

std::optional<double> tag_bw(const std::string& transport, size_t size) {
    const bool tcp = transport == "tcp";
    const size_t count = std::min<size_t>(tcp ? 20'000 : 1'000'000, (size_t{1} << (tcp ? 29 : 30)) / size);
    const char* transports = transport == "shm" ? "sm" : tcp ? "tcp" : nullptr;
    return ucx_perftest_seconds(transports, fmt::format("-t tag_bw -s {} -n {} -w {}", size, count, count / 20));
}

struct Pass {
    StreamFigures ours;
    double peer;
};

/// Prints the pass that has the median ratio.
void print_median(const char* name, size_t size, std::vector<Pass> passes) {
    if (passes.empty()) return;
    std::ranges::sort(passes, {}, [](const Pass& pass) { return std::fmax(pass.peer / pass.ours.singly, 0); });
    const auto [ours, peer] = passes[passes.size() / 2];
    const double gigabytes = static_cast<double>(size) * 1e-9;
    fmt::print("  {:<8} {:8}  {:11.3f} {:6.2f} {:9.2f}  {:12.3f} {:6.2f} {:9.2f}  {:11.3f}\n", name, size,
               1e-6 / ours.singly, gigabytes / ours.singly, peer / ours.singly, 1e-6 / ours.in_batches,
               gigabytes / ours.in_batches, peer / ours.in_batches, 1e-6 / peer);
}

}  // namespace

void time_streams(const std::string& transport, const ComchOptions& options) {
    fmt::print("\n{}: streams with {} tasks in flight, flushed singly and in batches of {}\n", transport, kWindow,
               kBatch);
    fmt::print("  {:<8} {:>8}  {:>11} {:>6} {:>9}  {:>12} {:>6} {:>9}  {:>11}\n", "", "bytes", "singly, M/s", "GB/s",
               "of tag_bw", "batches, M/s", "GB/s", "of tag_bw", "tag_bw, M/s");
    for (const size_t size : options.sizes) {
        // The hypervisor moves the CPUs, which changes the rates severalfold. So the contenders alternate.
        std::vector<Pass> messages;
        std::vector<Pass> buffers;
        const auto measure = [&](StreamFigures (*stream)(size_t, int)) {
            return measure_apart(transport, [&] {
                ::setenv("SOFTDPU_PROFILE", "unlimited", 1);
                return stream(size, kRoundsInPass);
            });
        };
        for (int rounds = 0; rounds < options.rounds; rounds += kRoundsInPass) {
            if (size <= kLargestMessage) messages.push_back({measure(stream_messages), 0});
            const double peer = tag_bw(transport, size).value_or(NAN);
            if (size <= kLargestMessage) messages.back().peer = peer;
            buffers.push_back({measure(stream_buffers), peer});
        }
        print_median("messages", size, messages);
        print_median("buffers", size, buffers);
    }
}

}  // namespace softdpu::bench
