// SPDX-License-Identifier: Apache-2.0
// Times traffic between two network namespaces through the firewall example, beside a Linux bridge.
#include <CLI/CLI.hpp>
#include <array>
#include <thread>

#include "measure.hpp"
#include "runtime/netdev/traffic.hpp"

namespace softdpu::bench {
namespace {

using Networks = std::array<Network, 3>;

/// The networks take turns, and a ratio is the median of those of the rounds. `unit` divides the amounts.
void compare(const Networks& networks, int rounds, const std::string& name, double unit,
             const std::function<Transfer(const Network&)>& transfer) {
    std::vector<double> rates[3];
    std::vector<double> ratios[3];
    std::vector<double> cpu_shares[3];
    for (int round = 0; round < rounds; ++round) {
        for (size_t turn = 0; turn < networks.size(); ++turn) {
            const size_t i = (turn + round) % networks.size();
            const double cpu_before = networks[i].cpu_seconds();
            const auto [amount, seconds] = transfer(networks[i]);
            rates[i].push_back(amount / unit / seconds);
            cpu_shares[i].push_back((networks[i].cpu_seconds() - cpu_before) / seconds);
        }
        for (size_t i = 0; i < networks.size(); ++i) ratios[i].push_back(rates[i].back() / rates[0].back());
    }
    fmt::print("{:<36}{:>8.2f}", name, median(rates[0]));
    for (const size_t i : {1, 2})
        fmt::print("{:>12.2f}{:>7.2f}{:>6.2f}", median(rates[i]), median(ratios[i]), median(cpu_shares[i]));
    fmt::print("\n");
    std::fflush(stdout);
}

int run(int argc, char** argv) {
    int rounds = 5;
    int seconds = 1;
    std::string only;
    CLI::App app("Time traffic through TAPs and interfaces, beside a Linux bridge");
    app.add_option("--only", only, "One part")->transform(CLI::IsMember({"tcp", "cubic", "frames"}, CLI::ignore_case));
    app.add_option("--rounds", rounds, "Rounds for each figure")->check(CLI::Range(1, 1000));
    app.add_option("--seconds", seconds, "The length of a round")->check(CLI::Range(1, 60));
    CLI11_PARSE(app, argc, argv);

    if (!gain_network_rights()) {
        fmt::print("TAPs and interfaces are left out: they need /dev/net/tun and network namespaces\n");
        return 0;
    }
    ::setenv("PATH", fmt::format("{}:/usr/sbin:/sbin", current_environment()["PATH"]).c_str(), 1);
    const Networks networks{Network(Network::Kind::kBridge), Network(Network::Kind::kTaps),
                            Network(Network::Kind::kInterfaces)};
    std::this_thread::sleep_for(std::chrono::milliseconds(1200));  // Linux may take a second to note a carrier.
    fmt::print("The firewall example on {}; CPUs are those that it keeps busy\n", cpu_name());
    fmt::print("{:<36}{:>8}{:>12}{:>7}{:>6}{:>12}{:>7}{:>6}\n", "", "bridge", "TAPs", "ratio", "CPUs", "interfaces",
               "ratio", "CPUs");
    if (only.empty() || only == "tcp") {
        std::string control;
        std::ifstream("/proc/sys/net/ipv4/tcp_congestion_control") >> control;
        compare(networks, rounds, fmt::format("iperf3, default ({}), Gbit/s", control), 1e9,
                [&](const Network& network) { return stream_tcp(network, seconds, ""); });
    }
    if (only.empty() || only == "cubic") {
        compare(networks, rounds, "iperf3 -C cubic, Gbit/s", 1e9,
                [&](const Network& network) { return stream_tcp(network, seconds, "cubic"); });
    }
    if (only.empty() || only == "frames") {
        compare(networks, rounds, "64-byte frames, M/s", 1e6,
                [&](const Network& network) { return send_short_frames(network, seconds); });
    }
    return 0;
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) {
    try {
        return softdpu::bench::run(argc, argv);
    } catch (const std::exception& error) {
        fmt::print(stderr, "softdpu_bench_netdev: {}\n", error.what());
        return 1;
    }
}
