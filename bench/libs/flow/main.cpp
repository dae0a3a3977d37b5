// SPDX-License-Identifier: Apache-2.0
// Races Flow's pipes against DPDK's bare tables on the same keys. docs/performance.md has the method and the figures.
#include <malloc.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <optional>

#include "libs/flow/ours.hpp"
#include "libs/flow/peer.hpp"
#include "libs/flow/tap.hpp"

namespace softdpu::bench {
namespace {

struct Options {
    size_t entries = 1'000'000;
    std::vector<size_t> scales = {1, 10};
    std::vector<std::string> parts = {"basic", "lpm", "acl", "tap"};
    size_t peer_prefixes = 100'000;
};

/// Per packet or entry.
struct Cost {
    double lookup_seconds = 0;
    std::vector<double> add_seconds;
    double bytes = 0;
};

size_t resident_bytes() {
    malloc_trim(0);
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
}

void note_loading(Cost& cost, size_t entries, size_t (*bytes_in_use)(), const std::function<void()>& load) {
    const auto count = static_cast<double>(entries);
    const auto before = static_cast<double>(bytes_in_use());
    const double start = thread_seconds_now();
    load();
    cost.add_seconds.push_back((thread_seconds_now() - start) / count);
    cost.bytes = std::max(cost.bytes, (static_cast<double>(bytes_in_use()) - before) / count);
}

void print_row(const std::string& name, size_t entries, const Cost& cost) {
    fmt::print("{:<10}{:>10}{:>12.2f}{:>12.2f}{:>14.0f}\n", name, entries, 1e-6 / cost.lookup_seconds,
               1e-6 / median(cost.add_seconds), cost.bytes);
}

/// `Peer` is void where there is none.
template <class Peer, class Rule>
void compare(const char* name, const char* peer_name, const std::vector<Rule>& rules) {
    constexpr bool kHasPeer = !std::is_void_v<Peer>;
    const Traffic traffic(rules);
    std::optional<Forwarder> forwarder;
    std::shared_ptr<Peer> peer;
    Cost ours;
    Cost theirs;
    for (int round = 0; round < 3; ++round) {
        forwarder.reset();
        peer.reset();
        forwarder.emplace(rules.size());
        note_loading(ours, rules.size(), resident_bytes, [&] { forwarder->load(rules); });
        if constexpr (kHasPeer) {
            note_loading(theirs, rules.size(), dpdk_bytes_in_use, [&] { peer = std::make_shared<Peer>(rules); });
        }
    }
    std::vector<Contender> contenders = {forwarder->forwarding(traffic)};
    if constexpr (kHasPeer) contenders.push_back(peer->lookups(traffic));
    const std::vector<double> seconds = race(contenders, 15, 0.05, thread_seconds_now);
    ours.lookup_seconds = seconds.front() / kBurst;
    theirs.lookup_seconds = seconds.back() / kBurst;
    print_row(name, rules.size(), ours);
    if (!kHasPeer) return;
    print_row(peer_name, rules.size(), theirs);
    fmt::print("{:<20}{:>12.2f}{:>12.2f}\n", "  ratio", theirs.lookup_seconds / ours.lookup_seconds,
               median(theirs.add_seconds) / median(ours.add_seconds));
}

void run_part(const std::string& part, size_t entries, const Options& options, bool isolated) {
    if (part == "basic") {
        compare<PeerHash>("basic", "rte_hash", random_tuples(entries));
    } else if (part == "lpm" && entries / 10 <= options.peer_prefixes) {
        compare<PeerLpm>("LPM", "rte_lpm", random_prefixes(entries / 10));
    } else if (part == "lpm") {
        compare<void>("LPM", "", random_prefixes(entries / 10));
    } else if (part == "acl") {
        compare<void>("ACL", "", random_acl(entries / 1000));
    } else if (isolated) {
        const std::vector<Tuple> tuples = random_tuples(entries);
        fmt::print("{:<10}{:>10}{:>12.2f}\n", "TAP", entries, 1e-6 / seconds_per_tap_packet(tuples, Traffic(tuples)));
    } else {
        fmt::print("TAP is left out: it needs /dev/net/tun and a network namespace\n");
    }
    std::fflush(stdout);
}

void run(const Options& options) {
    unsetenv("SOFTDPU_PORTS");
    const bool isolated = enter_network_namespace();
    start_dpdk((size_t{128} << 20) + 80 * options.entries * std::ranges::max(options.scales));
    fmt::print("Flow on {}\n{:<10}{:>10}{:>12}{:>12}{:>14}\n", cpu_name(), "", "entries", "M packets/s", "M adds/s",
               "bytes/entry");
    for (const std::string& part : options.parts) {
        for (const size_t scale : options.scales) run_part(part, options.entries * scale, options, isolated);
    }
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) try {
    softdpu::bench::Options options;
    CLI::App app("Races Flow's pipes against rte_hash and rte_lpm.");
    app.option_defaults()->always_capture_default();
    app.add_option("--entries", options.entries, "5-tuples. LPM gets a tenth as many, and ACL a thousandth")
        ->check(CLI::Range(1000, 10'000'000));
    app.add_option("--scales", options.scales, "Run with these multiples of the entries")->check(CLI::Range(1, 10));
    app.add_option("--parts", options.parts, "What to measure")->check(CLI::IsMember(std::vector(options.parts)));
    app.add_option("--peer-prefixes", options.peer_prefixes,
                   "Leave rte_lpm out above this, since it loads in quadratic time");
    CLI11_PARSE(app, argc, argv);
    softdpu::bench::run(options);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "softdpu_bench_flow: %s\n", error.what());
    return 1;
}
