// SPDX-License-Identifier: Apache-2.0
// Finds the devices and representors that a flag names.
#include <algorithm>

#include "libs/argp/parsed_args.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/node.hpp"

namespace softdpu::argp {
namespace {

/// Removes the text up to the first comma outside brackets, and returns it.
std::string_view take_field(std::string_view& rest) {
    size_t end = 0;
    for (bool inside = false; end < rest.size() && (inside || rest[end] != ','); ++end) {
        if (rest[end] == '[' || rest[end] == ']') inside = rest[end] == '[';
    }
    const std::string_view field = rest.substr(0, end);
    rest.remove_prefix(std::min(end + 1, rest.size()));
    return trimmed(field);
}

Device& find_device(const FlagValue& argument, const std::string& name) {
    Node& node = Node::current_or_throw();
    if (Device* device = node.find_device(name)) return *device;
    throw Error(DOCA_ERROR_NOT_FOUND, "{} names the device {}; there are {}", argument.param->flag(), quote(name),
                node.device_names());
}

Representor& find_representor(const FlagValue& argument, Device& device, std::string name) {
    const std::string typed = name;
    if (name.starts_with("c0") || name.starts_with("c1")) name.erase(0, 2);  // The controller.
    if (!name.starts_with("pf")) name.insert(0, fmt::format("pf{}", device.identity().address.function));
    // The host's physical function goes by these names too.
    for (const std::string_view alias : {"vf-1", "vf65535"}) {
        if (name.ends_with(alias)) name.replace(name.size() - alias.size(), alias.size(), "hpf");
    }
    if (name.size() == 3) name += "hpf";

    std::string known;
    for (Representor* representor : device.node().representors_of(device)) {
        if (representor->identity().iface_name == name) return *representor;
        append_item(known, representor->identity().iface_name);
    }
    throw Error(DOCA_ERROR_NOT_FOUND, "{} names the representor {}; the device {} has {}", argument.param->flag(),
                quote(typed), device.identity().address.text(), known.empty() ? "none" : known);
}

std::vector<Representor*> find_representors(const FlagValue& argument, Device& device, const std::string& pattern) {
    const size_t bracket = pattern.find('[');
    if (bracket == std::string::npos || !pattern.ends_with(']')) return {&find_representor(argument, device, pattern)};

    std::vector<Representor*> found;
    std::string_view rest = std::string_view(pattern).substr(bracket + 1, pattern.size() - bracket - 2);
    do {
        const std::string_view range = take_field(rest);
        const size_t dash = range.find('-');
        const auto first = parse_unsigned(range.substr(0, dash));
        const auto last = dash == std::string_view::npos ? first : parse_unsigned(range.substr(dash + 1));
        if (!first || !last || *first > *last) {
            throw Error(DOCA_ERROR_INVALID_VALUE, "{} has the range {}; write it like [0-2,5]", argument.param->flag(),
                        quote(pattern.substr(bracket)));
        }
        // A huge range costs nothing, since the first index that does not exist throws.
        for (uint64_t index = *first; index <= *last; ++index) {
            found.push_back(&find_representor(argument, device, pattern.substr(0, bracket) + std::to_string(index)));
        }
    } while (!rest.empty());
    return found;
}

}  // namespace

DeviceArgument DeviceArgument::resolve(const FlagValue& argument) {
    DeviceArgument result;
    std::string_view rest = argument.text;
    result.device = &find_device(argument, lowercase(take_field(rest)));
    if (argument.param->type == DOCA_ARGP_TYPE_DEVICE_REP) {
        const std::string pattern = lowercase(take_field(rest));
        if (pattern.empty()) {
            throw Error(DOCA_ERROR_INVALID_VALUE, "{} is {}; add a representor, as in pci/03:00.0,pf0hpf",
                        argument.param->flag(), quote(argument.text));
        }
        result.representors = find_representors(argument, *result.device, pattern);
    }
    result.devargs = rest;
    return result;
}

}  // namespace softdpu::argp
