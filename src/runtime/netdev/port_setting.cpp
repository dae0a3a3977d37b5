// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/port_setting.hpp"

#include <fmt/format.h>
#include <net/if.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::netdev {
namespace {

constexpr std::string_view kPortOptions[] = {"+kernel=", "+quiet=", "+start=", "+pace=", "+mtu="};
constexpr uint64_t kMaxQuiet = 3'600'000;
constexpr uint64_t kMinMtu = 576;
constexpr uint64_t kMaxMtu = 9190;

Status refuse_item(std::string_view item, std::string_view rule) {
    return fail(DOCA_ERROR_INVALID_VALUE, "SOFTDPU_PORTS (--ports) has {}; {}", quote(item), rule);
}

/// The kernel would read % as a pattern for a new name.
bool is_interface_name(std::string_view name) {
    return !name.empty() && name.size() < IFNAMSIZ && name.find_first_of("/:% \t\r\n") == std::string_view::npos;
}

Status parse_netdev(std::string_view item, const std::string& tap_name, NetdevSetting& netdev) {
    using enum NetdevSetting::Kind;
    const size_t colon = item.find(':');
    const bool bare = colon == std::string_view::npos;
    const std::string kind = lowercase(item.substr(0, colon));
    const std::string rest(bare ? "" : item.substr(colon + 1));
    if (bare && (kind == "none" || kind.empty())) {
        netdev = {};
    } else if (kind == "tap" || kind == "if") {
        netdev = {kind == "tap" ? kTap : kInterface, bare && kind == "tap" ? tap_name : rest, {}, {}};
        if (!is_interface_name(netdev.name)) {
            return refuse_item(item, "an interface's name has 1 to 15 bytes, and no space, /, : or %");
        }
    } else if (kind == "pcap") {
        if (std::ranges::count(rest, ':') != 1) return refuse_item(item, "use pcap:IN:OUT, with no : in the paths");
        netdev = {kCapture, {}, rest.substr(0, rest.find(':')), rest.substr(rest.find(':') + 1)};
    } else if (kind == "memory") {
        if (rest.empty()) return refuse_item(item, "use memory:NAME");
        netdev = {kCable, rest, {}, {}};
    } else {
        return refuse_item(
            item, fmt::format("use one of none, tap, tap:NAME, if:NAME, pcap:IN:OUT, memory:NAME, then any of {}",
                              fmt::join(kPortOptions, " ")));
    }
    return DOCA_SUCCESS;
}

/// Returns where the next option begins, or the size. Any other + belongs to a name or path.
size_t find_option(std::string_view item) {
    const std::string lower = lowercase(item);
    size_t first = item.size();
    for (const std::string_view option : kPortOptions) first = std::min(first, lower.find(option, 1));
    return first;
}

Status parse_option(std::string_view option, size_t id, PortSetting& setting) {
    const std::string name = lowercase(option.substr(0, option.find('=')));
    const std::string_view value = option.substr(name.size() + 1);
    const std::optional<uint64_t> number = parse_unsigned(value);
    if (name == "+kernel") return parse_netdev(value, fmt::format("sdpu{}k", id), setting.kernel);
    if (name == "+quiet") {
        if (!number || *number > kMaxQuiet)
            return refuse_item(option, fmt::format("use a number of milliseconds from 0 to {}", kMaxQuiet));
        setting.replay.quiet = std::chrono::milliseconds(*number);
    } else if (name == "+start") {
        if (value.empty()) return refuse_item(option, "name the file whose appearance starts the replay");
        setting.replay.start_file = value;
    } else if (name == "+pace") {
        const std::string word = lowercase(value);
        if (word != "full" && word != "recorded") return refuse_item(option, "use full or recorded");
        setting.replay.pace = word == "full" ? Pace::kFull : Pace::kRecorded;
    } else {
        if (!number || *number < kMinMtu || *number > kMaxMtu)
            return refuse_item(option, fmt::format("use a number of bytes from {} to {}", kMinMtu, kMaxMtu));
        setting.replay.mtu = static_cast<uint32_t>(*number);
    }
    return DOCA_SUCCESS;
}

Status parse_item(std::string_view item, size_t id, PortSetting& setting) {
    size_t end = find_option(item);
    SOFTDPU_TRY(parse_netdev(item.substr(0, end), fmt::format("sdpu{}", id), setting.wire));
    for (item.remove_prefix(end); !item.empty(); item.remove_prefix(end)) {
        end = find_option(item);
        SOFTDPU_TRY(parse_option(item.substr(0, end), id, setting));
    }
    return DOCA_SUCCESS;
}

bool is_same_file(const std::string& a, const std::string& b) {
    namespace fs = std::filesystem;
    std::error_code error;
    if (a.empty() || b.empty() || fs::is_character_file(a, error)) return false;
    if (fs::equivalent(a, b, error)) return true;
    const fs::path full = fs::weakly_canonical(fs::absolute(a, error), error);
    return !full.empty() && full == fs::weakly_canonical(fs::absolute(b, error), error);
}

/// Opening an output truncates it, so no other input or output may be the same file. Interfaces must differ too, and a
/// cable has two ends.
Status check_distinct(const std::vector<PortSetting>& ports) {
    std::vector<const NetdevSetting*> netdevs;
    for (const PortSetting& port : ports) netdevs.insert(netdevs.end(), {&port.wire, &port.kernel});
    for (const NetdevSetting* a : netdevs) {
        if (a->kind == NetdevSetting::Kind::kCable) {
            if (std::ranges::count_if(netdevs, [&](const NetdevSetting* b) { return *a == *b; }) == 2) continue;
            return refuse_item("memory:" + a->name, "a cable has two ends, so name it exactly twice");
        }
        for (const NetdevSetting* b : netdevs) {
            if (is_same_file(a->out, b->in)) return refuse_item(a->out, "a file cannot be both read and written");
            if (a == b || b->kind == NetdevSetting::Kind::kCable) continue;
            if (is_same_file(a->out, b->out)) return refuse_item(a->out, "each output needs a file of its own");
            if (!a->name.empty() && a->name == b->name) return refuse_item(a->name, "name an interface only once");
        }
    }
    return DOCA_SUCCESS;
}

}  // namespace

Status parse_port_setting(std::string_view text, uint16_t id, PortSetting& setting) {
    setting = {};
    if (const std::string word = lowercase(text); word == "tap" || word == "tap+kernel=tap") {
        return parse_item(text, id, setting);
    }
    std::vector<PortSetting> ports;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find(',', start), text.size());
        const size_t index = ports.size();
        SOFTDPU_TRY(parse_item(trimmed(text.substr(start, end - start)), index, ports.emplace_back()));
        start = end + 1;
    }
    SOFTDPU_TRY(check_distinct(ports));
    if (id < ports.size()) setting = ports[id];
    return DOCA_SUCCESS;
}

}  // namespace softdpu::netdev
