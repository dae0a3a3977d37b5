// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/eal/arguments.hpp"

#include <fmt/ranges.h>
#include <rte_config.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <set>

#include "runtime/base/text.hpp"
#include "runtime/device/device_name.hpp"

namespace softdpu::dpdk {
namespace {

/// A BlueField-2 has eight cores. Programs derive their queue count from the lcores, and some refuse fewer.
constexpr std::string_view kDefaultLcores = "0-7";
/// The kernel allocates only the pages that EAL touches.
constexpr std::string_view kDefaultMegabytes = "2048";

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

/// The options that every program gets. They stop EAL from probing real devices: a bus with an allow list skips all
/// others, and these lists match no device.
std::vector<std::string> fixed_options() {
    std::vector<std::string> options{"--no-shconf", "--no-telemetry", "--no-pci", "--allow=auxiliary:"};
    // On Hyper-V, the vdev_netvsc driver would otherwise take over the machine's interfaces.
    if (access("/sys/bus/vmbus/devices", F_OK) == 0) {
        options.insert(options.end(),
                       {"--allow=vmbus:00000000-0000-0000-0000-000000000000", "--vdev=net_vdev_netvsc,ignore=1"});
    }
    return options;
}

/// DOCA programs allow these, to keep EAL from probing anything.
bool is_placeholder(std::string_view name) {
    if (name.starts_with("pci:")) name.remove_prefix(4);
    return name.empty() || name == "auxiliary:" || PciAddress::parse(name) == PciAddress();
}

/// A device may be named again, for more of its representors.
void add_vdevs(std::vector<std::string>& words, std::string_view argument) {
    const auto name_in = [](std::string_view word) { return word.substr(0, word.find(',')); };
    for (const std::string& vdev : as_vdevs(argument)) {
        const std::string word = "--vdev=" + vdev;
        if (std::ranges::count(words, name_in(word), name_in) == 0) words.push_back(word);
    }
}

std::vector<std::string> adapt_words(std::span<char* const> words) {
    const std::set<uint64_t> cpus = usable_cpus();
    std::vector<std::string> result = fixed_options();
    std::vector<std::string> kept;
    bool has_lcores = false;
    bool has_size = false;
    bool has_no_huge = false;
    bool wants_hugepages = false;
    size_t next = 0;
    while (next < words.size() && std::string_view(words[next]) != "--") {
        const char* word = words[next++];
        const EalOption option(word);
        const auto take_value = [&]() -> std::string_view {
            return option.value ? *option.value : next < words.size() ? words[next++] : "";
        };
        // --in-memory needs hugepages; --no-shconf stands in for it.
        if (std::ranges::find(result, word) != result.end() || option.is("--in-memory")) continue;
        if (option.is_any({"-a", "--allow"})) {
            add_vdevs(kept, take_value());
        } else if (option.is_any({"-b", "--block"})) {
            warn("the DPDK flag {} {} is left out: only the devices that -a names become ports", option.name,
                 quote(take_value()));
        } else if (option.is("-l")) {
            const std::string_view list = take_value();
            kept.push_back(names_missing_cpu(list, cpus) ? floating_lcores(list, cpus) : fmt::format("-l{}", list));
            has_lcores = true;
        } else {
            has_lcores |= option.is_any({"-c", "--lcores"});
            has_size |= option.is("-m");
            has_no_huge |= option.is("--no-huge");
            wants_hugepages |= option.is_any({"--socket-mem", "--socket-limit", "--huge-dir", "--huge-unlink"});
            kept.emplace_back(word);
        }
    }

    if (!wants_hugepages && !has_no_huge) result.emplace_back("--no-huge");
    if (!wants_hugepages && !has_size) result.push_back(fmt::format("-m{}", kDefaultMegabytes));
    if (!has_lcores) result.push_back(floating_lcores(kDefaultLcores, cpus));
    result.insert(result.end(), kept.begin(), kept.end());
    for (const char* word : words.subspan(next)) result.emplace_back(word);
    return result;
}

}  // namespace

std::string vdev_name(const Device& device, const Representor* representor) {
    const std::string own = fmt::format("{}_{}", kDriverName, device.identity().iface_name);
    return representor != nullptr ? fmt::format("{}_{}", own, representor->identity().iface_name) : own;
}

std::vector<std::string> as_vdevs(std::string_view argument) {
    const std::string_view typed = argument.substr(0, argument.find(','));
    if (is_placeholder(lowercase(typed))) return {};
    Node& node = Node::current_or_throw();
    Device* device = find_device(node, typed);
    if (device == nullptr) {
        warn("the DPDK device {} is left out: softdpu probes no real device, and has {}", quote(typed),
             device_names(node));
        return {};
    }
    const DeviceSelection selection = DeviceSelection::parse(node, argument);
    const std::string devargs = selection.devargs.empty() ? "" : "," + selection.devargs;
    std::vector<std::string> vdevs{vdev_name(*device, nullptr) + devargs};
    for (const Representor* representor : selection.in_probe_order())
        vdevs.push_back(vdev_name(*device, representor) + devargs);
    return vdevs;
}

Status adapt_eal_arguments(int argc, char** argv, std::span<char*>& result) {
    if (argc < 1 || argv == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "argv lacks the program's name");
    const std::vector<std::string> adapted = adapt_words({argv + 1, argv + argc});
    static constinit ProcessMutex mutex;
    const MutexLock lock(mutex);
    static auto& words = *new std::deque<std::string>;
    static auto& lists = *new std::deque<std::vector<char*>>;
    std::vector<char*>& list = lists.emplace_back(1, argv[0]);
    for (const std::string& word : adapted) list.push_back(words.emplace_back(word).data());
    list.push_back(nullptr);
    result = std::span(list).first(list.size() - 1);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::dpdk
