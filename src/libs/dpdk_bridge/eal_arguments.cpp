// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/eal_arguments.hpp"

#include <fmt/ranges.h>
#include <rte_config.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <set>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::dpdk {
namespace {

/// A BlueField-2 has eight cores. Programs derive their queue count from the lcores, and some refuse fewer.
constexpr std::string_view kDefaultLcores = "0-7";
/// The kernel allocates only the pages that EAL touches.
constexpr std::string_view kDefaultMegabytes = "1024";

/// A command-line option, split into name and value as getopt does.
struct EalOption {
    explicit EalOption(std::string_view word) {
        const bool is_long = word.starts_with("--");
        const size_t end = std::min(is_long ? word.find('=') : 2, word.size());
        name = word.substr(0, end);
        if (end < word.size()) value = word.substr(end + (is_long ? 1 : 0));
    }

    /// Like getopt, this accepts an abbreviated long name.
    bool is(std::string_view full) const { return name == full || (name.size() > 3 && full.starts_with(name)); }
    bool is_any(std::initializer_list<std::string_view> names) const {
        return std::ranges::any_of(names, [&](std::string_view full) { return is(full); });
    }

    std::string_view name;
    std::optional<std::string_view> value;
};

std::set<uint64_t> usable_cpus() {
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof(allowed), &allowed);
    std::set<uint64_t> cpus;
    for (unsigned cpu = 0; cpu < RTE_MAX_LCORE; ++cpu) {
        if (CPU_ISSET(cpu, &allowed)) cpus.insert(cpu);
    }
    return cpus;
}

/// Whether a list such as "0,2-5" has a number that is not one of `cpus`. Errors of syntax are left for EAL to report.
bool names_missing_cpu(std::string_view list, const std::set<uint64_t>& cpus) {
    return std::ranges::any_of(split(list, ",-"), [&](const std::string& item) {
        const auto cpu = parse_unsigned(item);
        return cpu && !cpus.contains(*cpu);
    });
}

std::string floating_lcores(std::string_view lcores, const std::set<uint64_t>& cpus) {
    return fmt::format("--lcores=({})@({})", lcores, fmt::join(cpus, ","));
}

/// Stops EAL from probing real devices: a bus with an allow list skips all others, and these lists match no device.
void add_bus_guards(std::vector<std::string>& result) {
    result.insert(result.end(), {"--no-pci", "--allow=auxiliary:"});
    // On Hyper-V, the vdev_netvsc driver would otherwise take over the machine's interfaces.
    if (access("/sys/bus/vmbus/devices", F_OK) == 0) {
        result.insert(result.end(),
                      {"--allow=vmbus:00000000-0000-0000-0000-000000000000", "--vdev=net_vdev_netvsc,ignore=1"});
    }
}

}  // namespace

std::vector<std::string> adapt_eal_arguments(std::span<char* const> words) {
    const std::set<uint64_t> cpus = usable_cpus();
    std::vector<std::string> kept;
    bool has_lcores = false;
    bool has_size = false;
    bool wants_hugepages = false;
    size_t next = 0;
    while (next < words.size() && std::string_view(words[next]) != "--") {
        const char* word = words[next++];
        const EalOption option(word);
        const auto take_value = [&]() -> std::string_view {
            return option.value ? *option.value : next < words.size() ? words[next++] : "";
        };
        if (option.is_any({"-a", "--allow", "-b", "--block"})) {
            warn("the DPDK flag {} {} is left out: softdpu probes no real device, and doca_dpdk_port_probe makes ports",
                 option.name, quote(take_value()));
        } else if (option.is("-l")) {
            const std::string_view list = take_value();
            kept.push_back(names_missing_cpu(list, cpus) ? floating_lcores(list, cpus) : fmt::format("-l{}", list));
            has_lcores = true;
        } else if (!option.is("--in-memory")) {  // --in-memory needs hugepages; --no-shconf stands in for it.
            has_lcores |= option.is_any({"-c", "--lcores"});
            has_size |= option.is("-m");
            wants_hugepages |= option.is_any({"--socket-mem", "--socket-limit", "--huge-dir", "--huge-unlink"});
            kept.emplace_back(word);
        }
    }

    std::vector<std::string> result{"--no-shconf", "--no-telemetry"};
    add_bus_guards(result);
    if (!wants_hugepages) result.emplace_back("--no-huge");
    if (!wants_hugepages && !has_size) result.push_back(fmt::format("-m{}", kDefaultMegabytes));
    if (!has_lcores) result.push_back(floating_lcores(kDefaultLcores, cpus));
    result.insert(result.end(), kept.begin(), kept.end());
    for (const char* word : words.subspan(next)) result.emplace_back(word);
    return result;
}

}  // namespace softdpu::dpdk
