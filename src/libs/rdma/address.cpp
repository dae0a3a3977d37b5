// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/address.hpp"

#include <arpa/inet.h>

#include <sstream>

#include "runtime/base/settings.hpp"
#include "runtime/base/socket_address.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::rdma {
namespace {

/// A GID has the bytes of an IPv6 address.
std::optional<std::array<uint8_t, 16>> parse_gid(std::string_view text) {
    const auto address = parse_ip(text);
    return address ? std::optional(std::to_array(address->s6_addr)) : std::nullopt;
}

}  // namespace

std::string service_at(uint16_t port) { return fmt::format("rdma/port/{}", port); }

Status CmAddress::create(uint32_t type, const char* text, uint16_t port, doca_rdma_addr*& made) {
    constexpr const char* kNames[] = {"an IPv4 address", "an IPv6 address", "a GID"};
    if (type >= std::size(kNames))
        return fail(DOCA_ERROR_INVALID_VALUE, "the type is {}; it must be from 0 to 2", type);
    if (!parse_gid(text) || (std::strchr(text, ':') == nullptr) != (type == DOCA_RDMA_ADDR_TYPE_IPv4))
        return fail(DOCA_ERROR_INVALID_VALUE, "{} is not {}", quote(text), kNames[type]);
    made = new CmAddress{{}, static_cast<doca_rdma_addr_type>(type), text, port};
    return DOCA_SUCCESS;
}

Status CmAddress::find_route(std::optional<link::NodeRoute>& route) const {
    std::string setting;
    SOFTDPU_TRY(settings::kRdmaNodes.read(setting));
    std::istringstream items(setting);
    for (std::string item; std::getline(items, item, ',');) {
        if (trimmed(item).empty()) continue;
        const size_t sign = std::min(item.find('='), item.size());
        const auto address = parse_gid(trimmed(std::string_view(item).substr(0, sign)));
        const std::string node(trimmed(std::string_view(item).substr(std::min(sign + 1, item.size()))));
        if (!address || (!node.starts_with('/') && node.find(':') == node.npos)) {
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "SOFTDPU_RDMA_NODES has {}; use ADDRESS=HOST:PORT or ADDRESS=/DIRECTORY", quote(item));
        }
        if (address == parse_gid(text))
            route = node.starts_with('/') ? link::NodeRoute{node, ""} : link::NodeRoute{"", node};
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::rdma
