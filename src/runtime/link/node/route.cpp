// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/node/route.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "runtime/base/log.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/wire.hpp"
#include "runtime/link/channel/frame.hpp"
#include "runtime/link/node/directory.hpp"
#include "runtime/link/node/hash.hpp"

namespace softdpu::link {
namespace {

/// The payload, the directory and the gateway follow, and then a hash of all.
struct NetDescriptorHeader {
    std::array<char, 4> magic{'S', 'D', 'P', 'N'};
    uint8_t version = kProtocolVersion;
    uint8_t kind = 0;
    std::array<uint16_t, 3> sizes{};
    Token maker{};
};

/// A gateway that listens on every address is known to others by its machine's name.
std::string advertised(const std::string& address) {
    if (!address.starts_with("0.0.0.0:") && !address.starts_with("[::]:")) return address;
    char name[256] = "";
    ::gethostname(name, sizeof(name) - 1);
    return name + address.substr(address.rfind(':'));
}

}  // namespace

Status NodeRoute::own(NodeRoute& route) {
    route = {};
    SOFTDPU_TRY(settings::kNode.read(route.gateway));
    if (!route.gateway.empty()) return DOCA_SUCCESS;
    Directory* directory = nullptr;
    Json processes;
    SOFTDPU_TRY(Directory::current(directory));
    SOFTDPU_TRY(directory->list_gateways(processes));
    route.directory = directory->path();
    for (const Json& process : processes) {
        for (const Json& record : process["records"]) {
            if (record["kind"] == "gateway") route.gateway = advertised(record.value("address", ""));
        }
    }
    return DOCA_SUCCESS;
}

bool NetDescriptor::has_magic(Bytes bytes) {
    return as_text(bytes).starts_with(as_text(bytes_of(NetDescriptorHeader().magic)));
}

std::vector<uint8_t> NetDescriptor::encode(Kind kind, Bytes payload, const NodeRoute& route) {
    const auto size_of = [](const auto& part) { return static_cast<uint16_t>(part.size()); };
    const NetDescriptorHeader head{.kind = kind.id,
                                   .sizes = {size_of(payload), size_of(route.directory), size_of(route.gateway)},
                                   .maker = process_token()};
    std::vector<uint8_t> bytes;
    WireWriter(bytes).put(head).put_raw(as_text(payload)).put_raw(route.directory).put_raw(route.gateway);
    WireWriter(bytes).put(hash_of(bytes));
    return bytes;
}

Status NetDescriptor::decode(Kind kind, Bytes bytes, Status if_invalid) {
    if (!has_magic(bytes) || bytes.size() < sizeof(NetDescriptorHeader) + sizeof(uint64_t))
        return fail(if_invalid, "the {} bytes are not a network descriptor of softdpu's", bytes.size());
    WireReader reader(as_text(bytes));
    const auto head = reader.get<NetDescriptorHeader>();
    if (head.version != kProtocolVersion) {
        return fail(DOCA_ERROR_UNSUPPORTED_VERSION, "the descriptor has protocol version {}, and this side version {}",
                    head.version, kProtocolVersion);
    }
    const auto [payload_size, directory_size, gateway_size] = head.sizes;
    const size_t size = sizeof(head) + payload_size + directory_size + gateway_size;
    if (const size_t total = size + sizeof(uint64_t); bytes.size() != total)
        return fail(if_invalid, "the descriptor has {} bytes; it was made with {}", bytes.size(), total);
    payload = as_bytes(reader.take(payload_size));
    route = {std::string(reader.take(directory_size)), std::string(reader.take(gateway_size)), head.maker};
    if (reader.get<uint64_t>() != hash_of(bytes.first(size)))
        return fail(if_invalid, "the descriptor was altered after the export");
    if (head.kind != kind.id)
        return fail(if_invalid, "the descriptor is of another kind of object, not of {}", kind.name);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::link
