// SPDX-License-Identifier: Apache-2.0
// Races Flow's pipes against DPDK's bare tables and Open vSwitch's connection tracker, on the same keys.
// docs/performance.md has the method and the figures.
#include <CLI/CLI.hpp>
#include <optional>
#include <thread>

#include "libs/flow/actions.hpp"
#include "libs/flow/cost.hpp"
#include "libs/flow/ours.hpp"
#include "libs/flow/peer.hpp"
#include "libs/flow/peer_acl.hpp"
#include "libs/flow/tracking.hpp"

namespace softdpu::bench {
namespace {

struct Options {
    size_t entries = 1'000'000;
    std::vector<size_t> scales = {1, 10};
    std::vector<std::string> parts = {"basic", "lpm", "acl", "queues", "actions", "switch", "ct"};
    size_t peer_prefixes = 100'000;
    size_t peer_rules = 10'000;
};

/// `Peer` is void where there is none.
template <class Peer, class Rule>
void compare(const char* name, const char* peer_name, const std::vector<Rule>& rules, int loads = 3) {
    constexpr bool kHasPeer = !std::is_void_v<Peer>;
    const Traffic traffic(rules);
    std::optional<Forwarder> forwarder;
    std::shared_ptr<Peer> peer;
    Cost ours;
    Cost theirs;
    for (int round = 0; round < loads; ++round) {
        forwarder.reset();
        peer.reset();
        forwarder.emplace(rules.size());
        ours.note_loading(rules.size(), resident_bytes, [&] { forwarder->load(rules); });
        if constexpr (kHasPeer) {
            theirs.note_loading(rules.size(), dpdk_bytes_in_use, [&] { peer = std::make_shared<Peer>(rules); });
        }
    }
    std::vector<Contender> contenders = {forwarder->forwarding(traffic)};
    if constexpr (kHasPeer) contenders.push_back(peer->lookups(traffic));
    const std::vector<double> seconds = race(contenders, 15, 0.05, thread_seconds_now);
    ours.lookup_seconds = seconds.front() / kBurst;
    theirs.lookup_seconds = seconds.back() / kBurst;
    ours.print(name, rules.size());
    if (!kHasPeer) return;
    theirs.print(peer_name, rules.size());
    ours.print_ratio(theirs);
}

/// Port 0 has the 5-tuples, and port 1 a tenth as many prefixes.
void compare_lpm_with_basic(size_t entries) {
    const std::vector<Tuple> tuples = random_tuples(entries);
    const std::vector<Prefix> prefixes = random_prefixes(entries / 10);
    const Traffic exact(tuples);
    const Traffic routed(prefixes);
    Forwarder forwarder(2 * entries);
    forwarder.load(tuples);
    forwarder.load(prefixes, 1);
    const auto seconds =
        race({forwarder.forwarding(exact), forwarder.forwarding(routed, 1)}, 15, 0.05, thread_seconds_now);
    fmt::print("{:<22}{:>12.2f}\n", "  ratio to basic", seconds[0] / seconds[1]);
}

/// Fills one pipe through one queue and through two, by the clock.
void compare_queues(size_t entries) {
    const std::vector<Tuple> tuples = random_tuples(entries);
    std::vector<double> rates[Forwarder::kQueues];
    for (int round = 0; round < 14; ++round) {
        const size_t queues = 1 + round % 2;
        Forwarder forwarder(entries);
        doca_flow_pipe* pipe = forwarder.make_pipe(tuple_pipe(entries));
        const auto fill = [&](uint16_t queue) {
            forwarder.add_tuples(pipe, std::span(tuples).subspan(queue * entries / queues, entries / queues), queue);
        };
        const double start = seconds_now();
        {
            const std::jthread other = queues == 2 ? std::jthread(fill, 1) : std::jthread();
            fill(0);
        }
        rates[queues - 1].push_back(1e-6 * static_cast<double>(entries) / (seconds_now() - start));
    }
    fmt::print("{:<12}{:>10}{:>24.2f}\n{:<12}{:>10}{:>24.2f}\n{:<22}{:>24.2f}\n", "one queue", entries,
               median(rates[0]), "two queues", entries, median(rates[1]), "  ratio",
               median(rates[1]) / median(rates[0]));
}

/// From the wire to a representor, and from one port to another. A process has one mode at a time, so each round
/// loads the entries anew.
void compare_modes(size_t entries) {
    const std::vector<Tuple> tuples = random_tuples(entries);
    const Traffic traffic(tuples);
    Cost costs[2];
    std::vector<double> seconds[2];
    for (int round = 0; round < 18; ++round) {
        const size_t turn = (round + round / 2) % 2;
        Forwarder forwarder(entries, turn == 0 ? Forwarder::Mode::kSwitch : Forwarder::Mode::kVnf);
        costs[turn].note_loading(entries, resident_bytes, [&] { forwarder.load(tuples); });
        seconds[turn].push_back(race({forwarder.forwarding(traffic)}, 3, 0.03, thread_seconds_now)[0] / kBurst);
        costs[turn].lookup_seconds = median(seconds[turn]);
    }
    costs[0].print("switch", entries);
    costs[1].print("VNF", entries);
    costs[0].print_ratio(costs[1]);
}

void compare_acls(size_t count, const Options& options) {
    const std::pair<const char*, AclMix> mixes[] = {{"ACL octets", AclMix::kOctets},
                                                    {"ACL lengths", AclMix::kAnyLength},
                                                    {"ACL ranges", AclMix::kRanges},
                                                    {"ACL overlaps", AclMix::kOverlaps},
                                                    {"ACL product", AclMix::kProduct}};
    for (const auto& [name, mix] : mixes) {
        (count <= options.peer_rules ? compare<PeerAcl, AclRule> : compare<void, AclRule>)(name, "rte_acl",
                                                                                           random_acl(count, mix), 1);
        std::fflush(stdout);
    }
}

void run_part(const std::string& part, size_t entries, const Options& options) {
    if (part == "basic") {
        compare<PeerHash>("basic", "rte_hash", random_tuples(entries));
    } else if (part == "lpm") {
        const bool has_peer = entries / 10 <= options.peer_prefixes;
        (has_peer ? compare<PeerLpm, Prefix> : compare<void, Prefix>)("LPM", "rte_lpm", random_prefixes(entries / 10),
                                                                      3);
        compare_lpm_with_basic(entries);
    } else if (part == "acl") {
        compare_acls(entries / 100, options);
    } else if (part == "queues") {
        compare_queues(entries);
    } else if (part == "switch") {
        compare_modes(entries);
    } else if (part == "ct") {
        compare_tracking(entries);
    } else {
        time_actions(entries);
    }
    std::fflush(stdout);
}

void run(const Options& options) {
    unsetenv("SOFTDPU_PORTS");
    start_dpdk((size_t{512} << 20) + 80 * options.entries * std::ranges::max(options.scales));
    fmt::print("Flow on {}\n{:<12}{:>10}{:>12}{:>12}{:>14}\n", cpu_name(), "", "entries", "M packets/s", "M adds/s",
               "bytes/entry");
    for (const std::string& part : options.parts) {
        for (const size_t scale : options.scales) run_part(part, options.entries * scale, options);
    }
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) try {
    softdpu::bench::Options options;
    CLI::App app("Races Flow's pipes against rte_hash, rte_lpm, rte_acl and Open vSwitch's connection tracker.");
    app.option_defaults()->always_capture_default();
    app.add_option("--entries", options.entries,
                   "5-tuples or connections. LPM gets a tenth as many, and ACL a hundredth")
        ->check(CLI::Range(1000, 10'000'000));
    app.add_option("--scales", options.scales, "Run with these multiples of the entries")->check(CLI::Range(1, 10));
    app.add_option("--parts", options.parts, "What to measure")->check(CLI::IsMember(std::vector(options.parts)));
    app.add_option("--peer-prefixes", options.peer_prefixes,
                   "Leave rte_lpm out above this, since it loads in quadratic time");
    app.add_option("--peer-rules", options.peer_rules, "Leave rte_acl out above this, since it takes minutes to build");
    CLI11_PARSE(app, argc, argv);
    softdpu::bench::run(options);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "softdpu_bench_flow: %s\n", error.what());
    return 1;
}
