// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/representors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/node.hpp"

namespace softdpu::urom {

Status find_representors(std::string_view list, std::vector<RepresentedFunction>& found) {
    Node* node = nullptr;
    SOFTDPU_TRY(Node::current(node));
    std::vector<std::string> wanted = split(list, ",");
    if (wanted.empty()) wanted.emplace_back(list);
    std::vector<std::string> unknown = wanted;
    std::string known;
    for (Device& device : node->devices()) {
        for (Representor* representor : node->representors_of(device)) {
            const PciIdentity& identity = representor->identity();
            if (identity.type != DOCA_PCI_FUNC_TYPE_PF) continue;  // A host's clients share its daemon.
            const std::string address = identity.address.text();
            append_item(known, fmt::format("{} ({})", identity.iface_name, address));
            const auto matches = [&](const std::string& name) {
                return name == "all" || name == identity.iface_name || name == address || "0000:" + name == address;
            };
            if (std::ranges::any_of(wanted, matches)) found.push_back({&device, representor});
            std::erase_if(unknown, matches);
        }
    }
    if (known.empty()) {
        return fail(
            DOCA_ERROR_NOT_SUPPORTED,
            "there are no representors; the daemon needs SOFTDPU_SIDE dpu or any, and a BlueField's SOFTDPU_PROFILE");
    }
    if (unknown.empty()) return found[0].device->require(Cap::kUromService);
    return fail(DOCA_ERROR_NOT_FOUND, "there is no representor {}; use one of {}, several with commas between, or all",
                quote(unknown[0]), known);
}

}  // namespace softdpu::urom
