// SPDX-License-Identifier: Apache-2.0
#include "libs/comm_channel/properties.hpp"

#include <algorithm>
#include <bit>

#include "runtime/device/service_key.hpp"

namespace softdpu::comm_channel {
namespace {

constexpr uint16_t kSmallestMessageSize = 64;
constexpr uint16_t kDefaultMessageSize = 4080;
constexpr uint16_t kSmallestQueue = 16;
constexpr uint16_t kDefaultQueue = 64;
constexpr uint16_t kLargestQueue = 1 << 15;

std::string name_on_link(std::string_view key, const char* name) {
    return fmt::format("comm_channel/{}/{}", key, name);
}

}  // namespace

uint16_t max_message_size(const Device& device) {
    return static_cast<uint16_t>(std::min<uint64_t>(device[Cap::kComchMaxMsgSize], UINT16_MAX));
}

uint16_t max_queue_size(const Device& device) {
    return static_cast<uint16_t>(std::bit_floor(std::min<uint64_t>(device[Cap::kComchMaxQueueSize], kLargestQueue)));
}

uint16_t EndpointProperties::message_size() const {
    if (requested_message_size) return std::max(*requested_message_size, kSmallestMessageSize);
    return device != nullptr ? std::min(kDefaultMessageSize, max_message_size(*device)) : kDefaultMessageSize;
}

uint16_t EndpointProperties::queue_size(std::optional<uint16_t> requested) const {
    if (requested) return std::bit_ceil(std::max(*requested, kSmallestQueue));
    return device != nullptr ? std::min(kDefaultQueue, max_queue_size(*device)) : kDefaultQueue;
}

Status EndpointProperties::check() const {
    if (representor != nullptr) SOFTDPU_TRY(representor->check_open());
    if (device != nullptr) {
        SOFTDPU_TRY(device->check_open());
        SOFTDPU_TRY(device->check_limit(Cap::kComchMaxMsgSize, "the message size", message_size()));
    }
    const uint16_t limit = device != nullptr ? max_queue_size(*device) : kLargestQueue;
    for (const auto& [kind, requested] :
         {std::pair{"send", requested_send_queue_size}, {"receive", requested_receive_queue_size}}) {
        if (requested > limit) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the {} queue size is {}; the limit is {}", kind, *requested, limit);
        }
    }
    return DOCA_SUCCESS;
}

Status EndpointProperties::check_role(Cap role, const char* name) const {
    if (device == nullptr) return fail(DOCA_ERROR_BAD_STATE, "the endpoint has no device yet");
    SOFTDPU_TRY(device->require(role));
    SOFTDPU_TRY(check());
    if (*name == '\0') return fail(DOCA_ERROR_INVALID_VALUE, "the service name is empty");
    return device->check_limit(Cap::kComchMaxNameLen, "the length of the service name with its final zero",
                               std::strlen(name) + 1);
}

Status EndpointProperties::check_client(const char* name, std::vector<std::string>& link_names) const {
    SOFTDPU_TRY(check_role(Cap::kComchClient, name));
    for (const std::string& key : service_keys(*device)) link_names.push_back(name_on_link(key, name));
    return DOCA_SUCCESS;
}

Status EndpointProperties::check_service(const char* name, std::string& link_name) const {
    SOFTDPU_TRY(check_role(Cap::kComchServer, name));
    const PciAddress& address = device->identity().address;
    if (!device->has_representors()) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "a service needs a physical function of a DPU, which {} is not",
                    address.text());
    }
    if (representor == nullptr) return fail(DOCA_ERROR_BAD_STATE, "the endpoint has no representor yet");
    if (representor->parent.identity().address != address) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the representor {} does not belong to the device {}",
                    representor->identity().address.text(), address.text());
    }
    SOFTDPU_TRY(check_has_function(*representor));
    link_name = name_on_link(service_key(*representor), name);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::comm_channel
