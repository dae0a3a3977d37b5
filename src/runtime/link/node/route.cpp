// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/node/route.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include <cstring>

#include "runtime/base/log.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/link/channel/frame.hpp"
#include "runtime/link/node/directory.hpp"
#include "runtime/link/node/hash.hpp"

namespace softdpu::link {
namespace {

/// The payload, the directory and the gateway follow, and then a hash of all.
struct EnvelopeHead {
    std::array<char, 4> magic{'S', 'D', 'P', 'N'};
    uint8_t version = kProtocolVersion;
    uint8_t kind = 0;
    std::array<uint16_t, 3> sizes{};
    Token maker{};
};

const char* kind_name(uint8_t kind) {
    constexpr const char* kNames[] = {"another kind of object", "an mmap", "a sync event", "an RDMA connection"};
    return kNames[kind < std::size(kNames) ? kind : 0];
}

/// A gateway that listens on every address is known to others by its machine's name.
std::string advertised(const std::string& address) {
    if (!address.starts_with("0.0.0.0:") && !address.starts_with("[::]:")) return address;
    char name[256] = "";
    ::gethostname(name, sizeof(name) - 1);
    return name + address.substr(address.rfind(':'));
}

}  // namespace

Status Route::own(Route& route) {
    route = {};
    SOFTDPU_TRY(settings::kNode.read(route.gateway));
    if (!route.gateway.empty()) return DOCA_SUCCESS;
    Directory* directory = nullptr;
    Json processes;
    SOFTDPU_TRY(Directory::current(directory));
    SOFTDPU_TRY(directory->census(processes));
    route.directory = directory->path();
    for (const Json& process : processes) {
        for (const Json& record : process["records"]) {
            if (record["kind"] == "gateway") route.gateway = advertised(record.value("address", ""));
        }
    }
    return DOCA_SUCCESS;
}

bool Envelope::is_one(Bytes bytes) {
    return bytes.size() >= 4 && std::memcmp(bytes.data(), EnvelopeHead().magic.data(), 4) == 0;
}

std::vector<uint8_t> Envelope::seal(Kind kind, Bytes payload, const Route& route) {
    const auto size_of = [](const auto& part) { return static_cast<uint16_t>(part.size()); };
    const EnvelopeHead head{.kind = static_cast<uint8_t>(kind),
                            .sizes = {size_of(payload), size_of(route.directory), size_of(route.gateway)},
                            .maker = process_token()};
    std::vector<uint8_t> bytes;
    const auto add = [&](const auto& part) { std::ranges::copy(part, std::back_inserter(bytes)); };
    add(bytes_of(head));
    add(payload);
    add(route.directory);
    add(route.gateway);
    add(bytes_of(hash_of(bytes)));
    return bytes;
}

Status Envelope::open(Kind kind, Bytes bytes, Status refusal) {
    EnvelopeHead head;
    uint64_t hash = 0;
    if (!is_one(bytes) || bytes.size() < sizeof(head) + sizeof(hash))
        return fail(refusal, "the {} bytes are not a network descriptor of softdpu's", bytes.size());
    std::memcpy(static_cast<void*>(&head), bytes.data(), sizeof(head));
    if (head.version != kProtocolVersion) {
        return fail(DOCA_ERROR_UNSUPPORTED_VERSION, "the descriptor has protocol version {}, and this side version {}",
                    head.version, kProtocolVersion);
    }
    const auto [payload_size, directory_size, gateway_size] = head.sizes;
    const size_t size = sizeof(head) + payload_size + directory_size + gateway_size;
    if (bytes.size() != size + sizeof(hash)) {
        return fail(refusal, "the descriptor has {} bytes; it was made with {}", bytes.size(), size + sizeof(hash));
    }
    std::memcpy(&hash, &bytes[size], sizeof(hash));
    if (hash != hash_of(bytes.first(size))) return fail(refusal, "the descriptor was altered after the export");
    if (head.kind != static_cast<uint8_t>(kind)) {
        return fail(refusal, "the descriptor is of {}, not of {}", kind_name(head.kind),
                    kind_name(static_cast<uint8_t>(kind)));
    }
    payload = bytes.subspan(sizeof(head), payload_size);
    const auto* text = reinterpret_cast<const char*>(&bytes[sizeof(head) + payload_size]);
    route = {{text, directory_size}, {text + directory_size, gateway_size}, head.maker};
    return DOCA_SUCCESS;
}

}  // namespace softdpu::link
