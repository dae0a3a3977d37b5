// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/port_setting.hpp"

#include <fmt/format.h>
#include <net/if.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/device_name.hpp"

namespace softdpu::netdev {
namespace {

constexpr std::string_view kKinds[] = {"", "none", "peer", "tap", "if", "pcap", "memory"};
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
    } else if (bare && kind == "peer") {
        netdev = {kPeer, {}, {}, {}};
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
        return refuse_item(item, fmt::format("use one of none, tap, tap:NAME, if:NAME, pcap:IN:OUT, memory:NAME, peer, "
                                             "then any of {}; put DEVICE= in front for a device or representor",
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

Status parse_option(std::string_view option, const std::string& tap_name, PortSetting& setting) {
    const std::string name = lowercase(option.substr(0, option.find('=')));
    const std::string_view value = option.substr(name.size() + 1);
    const std::optional<uint64_t> number = parse_unsigned(value);
    if (name == "+kernel") {
        if (lowercase(value) == "peer") return refuse_item(option, "only a wire can lead to the peer");
        return parse_netdev(value, tap_name + "k", setting.kernel);
    }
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

/// `tap_name` is that of a TAP which the item does not name.
Status parse_item(std::string_view item, const std::string& tap_name, PortSetting& setting) {
    if (item.empty()) setting.wire = {.kind = NetdevSetting::Kind::kPeer, .name{}, .in{}, .out{}, .is_implied = true};
    if (item.empty()) return DOCA_SUCCESS;
    size_t end = find_option(item);
    SOFTDPU_TRY(parse_netdev(item.substr(0, end), tap_name, setting.wire));
    for (item.remove_prefix(end); !item.empty(); item.remove_prefix(end)) {
        end = find_option(item);
        SOFTDPU_TRY(parse_option(item.substr(0, end), tap_name, setting));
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

/// Returns where the = behind a key stands in `text`, which begins with an item. A key may have commas, and so reach
/// beyond what would otherwise be the item's end.
size_t find_end_of_key(std::string_view text) {
    const std::string lower = lowercase(text);
    const std::string_view kind = trimmed(std::string_view(lower).substr(0, lower.find_first_of(",:+=")));
    if (lower.find('+') < lower.find('=')) return std::string_view::npos;  // The = is an option's.
    if (std::ranges::count(kKinds, kind) != 0) return std::string_view::npos;
    size_t end = lower.find('=');
    while (end != std::string::npos && std::string_view(lower).substr(0, end).ends_with("representor"))
        end = lower.find('=', end + 1);
    return end;
}

/// One setting may serve the programs of both sides, so it may name functions that this one does not see.
Status find_functions(Node& node, std::string_view key, std::vector<const PciFunction*>& functions) try {
    const Device* own = find_device(node, key);
    const DeviceSelection named = own != nullptr ? DeviceSelection() : DeviceSelection::parse(node.both_sides(), key);
    if (!named.devargs.empty()) return refuse_item(key, "name a device or representors, and nothing else, before =");
    functions.assign(named.representors.begin(), named.representors.end());
    if (functions.empty()) functions.push_back(own != nullptr ? own : named.device);
    return DOCA_SUCCESS;
} catch (const Error& error) {
    return fail(error.status(), "SOFTDPU_PORTS (--ports) has the key {}; {}", quote(key), error.what());
}

/// All items of the setting.
struct PortItems {
    Status parse(Node& node, std::string_view text) {
        for (size_t start = 0; start <= text.size();) {
            const size_t key_size = find_end_of_key(text.substr(start));
            const bool has_key = key_size != std::string_view::npos;
            const std::string_view key = trimmed(text.substr(start, key_size));
            if (has_key) start += key_size + 1;
            const size_t end = std::min(text.find(',', start), text.size());
            const std::string_view item = trimmed(text.substr(start, end - start));
            if (has_key) SOFTDPU_TRY(add_keyed(node, key, item));
            if (!has_key) by_id.push_back(item);
            start = end + 1;
        }
        return DOCA_SUCCESS;
    }

    Status add_keyed(Node& node, std::string_view key, std::string_view item) {
        std::vector<const PciFunction*> functions;
        SOFTDPU_TRY(find_functions(node, key, functions));
        for (const PciFunction* function : functions) {
            const PciIdentity& identity = function->identity();
            const auto [place, is_new] = by_name.try_emplace(identity.name);
            if (!is_new) return refuse_item(key, fmt::format("{} has an item already", identity.name));
            SOFTDPU_TRY(parse_item(item, identity.iface_name, place->second));
        }
        return DOCA_SUCCESS;
    }

    std::vector<std::string_view> by_id;
    std::map<std::string, PortSetting> by_name;
};

Status choose_end_of_link(const PciIdentity& function, NetdevSetting& wire) {
    if (wire.kind != NetdevSetting::Kind::kPeer) return DOCA_SUCCESS;
    wire.name = function.link;
    wire.is_representor = function.name == function.link;
    if (!function.link.empty()) return DOCA_SUCCESS;
    if (!std::exchange(wire, {}).is_implied)
        return refuse_item("peer", fmt::format("{} is no representor, and has none", function.name));
    return DOCA_SUCCESS;
}

}  // namespace

Status read_port_setting(const PciFunction& function, uint16_t id, PortSetting& setting) {
    std::string text;
    PortItems items;
    SOFTDPU_TRY(settings::kPorts.read(text));
    SOFTDPU_TRY(items.parse(function.node(), text));
    const auto tap_name = [](size_t number) { return fmt::format("sdpu{}", number); };
    const std::string lone = items.by_id.size() == 1 ? lowercase(items.by_id[0]) : "";
    const bool is_for_all = lone == "tap" || lone == "tap+kernel=tap";

    std::vector<PortSetting> all(is_for_all ? 0 : items.by_id.size());
    for (size_t i = 0; i < all.size(); ++i) SOFTDPU_TRY(parse_item(items.by_id[i], tap_name(i), all[i]));
    setting = {};
    SOFTDPU_TRY(parse_item(is_for_all        ? items.by_id[0]
                           : id < all.size() ? items.by_id[id]
                                             : "",
                           tap_name(id), setting));
    for (const auto& [name, item] : items.by_name) {
        all.push_back(item);
        if (name == function.identity().name) setting = item;
    }
    SOFTDPU_TRY(check_distinct(all));
    return choose_end_of_link(function.identity(), setting.wire);
}

}  // namespace softdpu::netdev
