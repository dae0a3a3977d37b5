// SPDX-License-Identifier: Apache-2.0
// Finds the devices and representors that a flag names.
#include "libs/argp/parsed_args.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::argp {

DeviceSelection select_functions(const FlagValue& argument) try {
    Node& node = Node::current_or_throw();
    if (argument.param->type == DOCA_ARGP_TYPE_DEVICE_REP) {
        DeviceSelection selection = DeviceSelection::parse_representors(node, argument.text);
        if (!selection.representors.empty()) return selection;
        throw Error(DOCA_ERROR_INVALID_VALUE, "{} is a device; add a representor, as in pci/03:00.0,pf0hpf",
                    quote(argument.text));
    }
    // The program gets a device alone, and passes its devargs to DPDK. So the representors go back into those.
    DeviceSelection selection = DeviceSelection::parse(node, argument.text);
    if (selection.representors.empty()) return selection;
    std::string names;
    for (const Representor* representor : selection.representors)
        names.append(names.empty() ? "" : ",").append(representor->identity().iface_name);
    const std::string_view comma = selection.devargs.empty() ? "" : ",";
    return {selection.device, {}, fmt::format("representor=[{}]{}{}", names, comma, selection.devargs)};
} catch (const Error& error) {
    throw Error(error.status(), "{}: {}", argument.param->flag(), error.what());
}

}  // namespace softdpu::argp
