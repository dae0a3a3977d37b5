// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/traffic.hpp"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "measure.hpp"
#include "runtime/base/error.hpp"

namespace softdpu::bench {
namespace {

constexpr uint16_t kExperimentalType = 0x88b5;

FileDescriptor open_wire(const NetworkNamespace& end, uint16_t type) {
    end.enter();
    FileDescriptor wire(::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
    const sockaddr_ll address{AF_PACKET, htons(type), static_cast<int>(::if_nametoindex("wire")), 0, 0, 0, {}};
    if (::bind(wire.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0)
        throw system_failure("binding a packet socket");
    return wire;
}

}  // namespace

Transfer stream_tcp(const Network& network, int seconds, const std::string& congestion_control) {
    network.ends[1].enter();
    const Server server({.command = split("iperf3 --server --bind 192.0.2.2 --interval 0 --forceflush", " ")},
                        "listening");
    network.ends[0].enter();
    const auto report =
        nlohmann::json::parse(run_command(fmt::format("iperf3 --client 192.0.2.2 --json --time {} {}{}", seconds,
                                                      congestion_control.empty() ? "" : "-C ", congestion_control)));
    if (report.contains("error")) throw std::runtime_error("iperf3: " + report["error"].get<std::string>());
    const auto& received = report.at("end").at("sum_received");
    return {8 * received.at("bytes").get<double>(), received.at("seconds").get<double>()};
}

Transfer send_short_frames(const Network& network, int seconds) {
    constexpr size_t kBatch = 32;
    constexpr uint64_t kMostInFlight = 512;  // Every queue on the way holds more.
    const FileDescriptor sender = open_wire(network.ends[0], 0);
    const FileDescriptor receiver = open_wire(network.ends[1], kExperimentalType);
    uint8_t frame[64] = {2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, kExperimentalType >> 8, kExperimentalType & 0xff};
    iovec bytes{frame, sizeof(frame)};
    std::vector<mmsghdr> messages(kBatch, {{nullptr, 0, &bytes, 1, nullptr, 0, 0}, 0});

    uint64_t sent = 0;
    uint64_t arrived = 0;
    // The receiver is never read. Its statistics count the frames that it has no room for too.
    const auto await = [&](uint64_t in_flight) {
        for (const double deadline = seconds_now() + 10; arrived + in_flight < sent;) {
            tpacket_stats statistics{};
            socklen_t size = sizeof(statistics);
            ::getsockopt(receiver.get(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size);
            arrived += statistics.tp_packets;
            if (statistics.tp_packets == 0) std::this_thread::yield();
            if (seconds_now() > deadline) throw std::runtime_error("frames were lost");
        }
    };
    const double start = seconds_now();
    while (seconds_now() < start + seconds) {
        await(kMostInFlight - kBatch);
        const int count = ::sendmmsg(sender.get(), messages.data(), kBatch, 0);
        if (count < 0) throw system_failure("sendmmsg");
        sent += count;
    }
    await(0);
    return {static_cast<double>(sent), seconds_now() - start};
}

}  // namespace softdpu::bench
