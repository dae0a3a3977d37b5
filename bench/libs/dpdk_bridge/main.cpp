// SPDX-License-Identifier: Apache-2.0
// Races a Flow pipe between two DPDK ports against Open vSwitch's DPDK datapath. docs/performance.md has the method.
#include <CLI/CLI.hpp>
#include <optional>

#include "libs/dpdk_bridge/open_vswitch.hpp"
#include "libs/dpdk_bridge/ours.hpp"
#include "measure.hpp"

namespace softdpu::bench {
namespace {

constexpr int kRounds = 15;
constexpr uint64_t kBurstsInRound = 16384;

void run(uint32_t flows, bool is_alone) {
    unsetenv("SOFTDPU_PORTS");
    DpdkForwarder forwarder(flows);
    forwarder.forward(flows / kBurst + 1);
    std::optional<OpenVswitch> peer;
    if (!is_alone && OpenVswitch::is_unpacked()) peer.emplace(flows);
    const std::string tuning = peer ? peer->tune() : "";

    std::vector<double> ours;
    std::vector<double> theirs;
    for (int round = 0; round < kRounds; ++round) {
        ours.push_back(forwarder.forward(kBurstsInRound));
        if (peer) theirs.push_back(peer->forward(kBurstsInRound));
    }
    const auto rate = [](const std::vector<double>& seconds) {
        return 1e-6 * kBurstsInRound * kBurst / median(seconds);
    };
    fmt::print("{} flows, counted and rewritten, port to port on one core of {}\n", flows, cpu_name());
    fmt::print("{:<14}{:>7.2f} M packets/s\n", "softdpu", rate(ours));
    if (!peer) return fmt::print("Open vSwitch is left out{}\n", is_alone ? "" : ": ./dev bench unpacks it");
    fmt::print("{:<14}{:>7.2f} M packets/s, with {}\n", "Open vSwitch", rate(theirs), tuning);
    fmt::print("{:<14}{:>7.2f}\n", "  ratio", rate(ours) / rate(theirs));
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) try {
    uint32_t flows = 1'000'000;
    bool is_alone = false;
    CLI::App app("Races a Flow pipe between two DPDK ports against Open vSwitch.");
    app.add_option("--flows", flows, "5-tuples")->capture_default_str()->check(CLI::Range(1, 4'000'000));
    app.add_flag("--alone", is_alone, "Leave Open vSwitch out");
    CLI11_PARSE(app, argc, argv);
    softdpu::bench::run(flows, is_alone);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "softdpu_bench_dpdk_bridge: %s\n", error.what());
    return 1;
}
