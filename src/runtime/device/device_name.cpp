// SPDX-License-Identifier: Apache-2.0
#include "runtime/device/device_name.hpp"

#include <algorithm>
#include <functional>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/topology.hpp"

namespace softdpu {
namespace {

/// Bounds the depth of brackets, too.
constexpr size_t kLongestPattern = 1024;
/// Bounds the work for a pattern with several ranges.
constexpr size_t kMostNames = 16384;
/// The number of the virtual function that stands for the host's physical function.
constexpr uint64_t kHostFunction = 65535;

bool strip(std::string& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.erase(0, prefix.size());
    return true;
}

/// Returns where `wanted` first stands outside brackets, or the size.
size_t find_outside_brackets(std::string_view text, char wanted) {
    size_t at = 0;
    for (int depth = 0; at < text.size() && (depth > 0 || text[at] != wanted); ++at)
        depth += text[at] == '[' ? 1 : text[at] == ']' ? -1 : 0;
    return at;
}

/// Removes the text up to the first comma outside brackets, and returns it.
std::string_view take_field(std::string_view& rest) {
    const std::string_view field = rest.substr(0, find_outside_brackets(rest, ','));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    return trimmed(field);
}

/// Removes what a full name may have in front of "pf": a BlueField's interface name, or the controller.
std::string without_prefix(std::string name) {
    for (const std::string_view prefix : {"en3f0", "en3f1", "c0", "c1"}) strip(name, prefix);
    return name;
}

/// The interface's name, for a representor that a user has named on `device`.
std::string full_name(const Device& device, const std::string& typed) {
    std::string name = without_prefix(typed);
    if (name == "p0" || name == "p1") return name;
    if (name.find_first_not_of("-0123456789") == std::string::npos) name.insert(0, "vf");
    const std::string own = fmt::format("pf{}", device.identity().port);
    if (!name.starts_with("pf")) name.insert(0, own);
    // The host's physical function goes by these names too.
    for (const std::string_view alias : {"vf-1", "vf65535"}) {
        if (name.ends_with(alias)) name.replace(name.size() - alias.size(), alias.size(), "hpf");
    }
    if (name.size() != own.size()) return name;
    return name == own ? own + "hpf" : fmt::format("p{}", name.back());
}

/// Adds the representors that one pattern names. Its steps return the first name that the device lacks, if any.
class PatternExpansion {
public:
    explicit PatternExpansion(DeviceSelection& selection)
        : device_(*selection.device), found_(selection.representors) {}

    void run(const std::string& pattern) {
        const Absent absent = add_pattern(pattern);
        if (!absent) return;
        std::string known;
        for (const Representor& representor : device_.node().representors()) {
            if (&representor.parent == &device_) append_item(known, representor.identity().iface_name);
        }
        throw Error(DOCA_ERROR_NOT_FOUND, "there is no representor {}; the device {} has {}", quote(*absent),
                    device_.identity().name, known.empty() ? "none" : known);
    }

private:
    using Absent = std::optional<std::string>;

    Absent add_name(const std::string& typed) {
        if (++names_ > kMostNames)
            throw Error(DOCA_ERROR_INVALID_VALUE, "the ranges of representors give over {} names", kMostNames);
        const std::string name = full_name(device_, typed);
        for (Representor& representor : device_.node().representors()) {
            if (&representor.parent != &device_ || representor.identity().iface_name != name) continue;
            if (std::ranges::count(found_, &representor) != 0)
                throw Error(DOCA_ERROR_INVALID_VALUE, "the representor {} is named twice", name);
            found_.push_back(&representor);
            return std::nullopt;
        }
        return typed;
    }

    /// As mlx5 does, this skips the members that are absent, unless all are. Only numbers that may exist are tried.
    Absent add_range(uint64_t first, uint64_t last, const std::function<Absent(std::string_view)>& add) {
        std::vector<uint64_t> numbers{first};
        while (numbers.back() < std::min<uint64_t>(last, device_.node().representors().size()))
            numbers.push_back(numbers.back() + 1);
        if (numbers.back() < kHostFunction && last >= kHostFunction) numbers.push_back(kHostFunction);
        const size_t before = found_.size();
        Absent first_absent;
        for (const uint64_t number : numbers) {
            const size_t kept = found_.size();
            const Absent absent = add(std::to_string(number));
            if (absent) found_.resize(kept);
            if (!first_absent) first_absent = absent;
        }
        return found_.size() > before ? std::nullopt : first_absent;
    }

    Absent add_pattern(const std::string& pattern) {
        if (pattern.empty() || pattern.size() > kLongestPattern) {
            throw Error(DOCA_ERROR_INVALID_VALUE, "a list of representors has {} bytes; it needs from 1 to {}",
                        pattern.size(), kLongestPattern);
        }
        const size_t open = pattern.find('[');
        if (open == std::string::npos) return add_name(pattern);
        std::string_view items = std::string_view(pattern).substr(open + 1);
        items = items.substr(0, find_outside_brackets(items, ']'));
        const size_t close = open + 1 + items.size();
        const auto malformed = [&] {
            return Error(DOCA_ERROR_INVALID_VALUE, "{} is no range of representors; write it like [0-2,5]",
                         quote(pattern.substr(open)));
        };
        if (close == pattern.size()) throw malformed();
        const auto add = [&](std::string_view item) {
            return add_pattern(fmt::format("{}{}{}", pattern.substr(0, open), item, pattern.substr(close + 1)));
        };
        Absent absent;
        do {
            const std::string_view item = take_field(items);
            if (item == "-1" || item.find_first_not_of("-0123456789 ") != std::string_view::npos) {
                absent = add(item);
                continue;
            }
            const size_t dash = item.find('-');
            const auto first = parse_unsigned(trimmed(item.substr(0, dash)));
            const auto last = dash == std::string_view::npos ? first : parse_unsigned(trimmed(item.substr(dash + 1)));
            if (!first || !last || *first > *last) throw malformed();
            absent = add_range(*first, *last, add);
        } while (!absent && !items.empty());
        return absent;
    }

    Device& device_;
    std::vector<Representor*>& found_;
    size_t names_ = 0;
};

/// The device whose switch has the representors that `pattern` names in full, or null.
Device* parent_of(Node& node, std::string_view pattern) {
    const std::string name = without_prefix(lowercase(pattern));
    for (Device& device : node.devices()) {
        if (device.has_representors() && name.starts_with(fmt::format("pf{}", device.identity().port))) return &device;
    }
    return nullptr;
}

}  // namespace

Device* find_device(Node& node, std::string_view name) {
    std::string own = lowercase(trimmed(name));
    for (const std::string_view bus : {"pci/", "pci:", "auxiliary:"}) strip(own, bus);
    if (strip(own, "mlx5_core.sf.")) own.insert(0, "aux/");
    if (const auto address = parse_card_address(own)) own = "pci/" + address->text();
    for (Device& device : node.devices()) {
        const PciIdentity& identity = device.identity();
        if (own == identity.name || own == identity.ibdev_name || own == identity.iface_name) return &device;
    }
    return nullptr;
}

std::string device_names(Node& node) {
    constexpr size_t kMostListed = 20;
    const size_t count = node.devices().size();
    std::string names;
    for (size_t i = 0; i < std::min(count, kMostListed); ++i) append_item(names, node.devices()[i].identity().name);
    return count > kMostListed ? fmt::format("{} and {} more", names, count - kMostListed) : names;
}

DeviceSelection DeviceSelection::parse(Node& node, std::string_view text) {
    std::string_view devargs = text;
    const std::string_view name = take_field(devargs);
    if (Device* device = find_device(node, name)) return parse_devargs(*device, devargs);
    if (Device* parent = parent_of(node, name)) return parse_devargs(*parent, text);
    throw Error(DOCA_ERROR_NOT_FOUND, "there is no device {}; there are {}{}", quote(name), device_names(node),
                node.side() == Side::kHost ? ". SOFTDPU_SIDE is host, which sees no representors" : "");
}

DeviceSelection DeviceSelection::parse_representors(Node& node, std::string_view text) {
    DeviceSelection selection = parse(node, text);
    if (!selection.representors.empty()) return selection;
    const PciIdentity& function = selection.device->identity();
    for (Representor& representor : node.representors()) {
        if (const std::string& name = representor.identity().name; name == function.link || name == function.name)
            return {&representor.parent, {&representor}, selection.devargs};
    }
    return selection;
}

DeviceSelection DeviceSelection::parse_devargs(Device& device, std::string_view devargs) {
    DeviceSelection selection{&device};
    while (!devargs.empty()) {
        const std::string_view field = take_field(devargs);
        if (field.empty()) continue;
        if (std::string pattern = lowercase(field);
            strip(pattern, "representor=") || pattern.find('=') == std::string::npos) {
            PatternExpansion(selection).run(pattern);
        } else {
            selection.devargs.append(selection.devargs.empty() ? "" : ",").append(field);
        }
    }
    return selection;
}

std::vector<Representor*> DeviceSelection::in_probe_order() const {
    std::vector<Representor*> sorted = representors;
    std::ranges::sort(sorted, {}, [](const Representor* representor) {
        const PciIdentity& own = representor->identity();
        return std::tuple(!representor->is_uplink(), own.type != DOCA_PCI_FUNC_TYPE_PF, own.index,
                          own.type == DOCA_PCI_FUNC_TYPE_SF);
    });
    return sorted;
}

}  // namespace softdpu
