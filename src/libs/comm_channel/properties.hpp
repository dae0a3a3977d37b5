// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/device/device.hpp"

namespace softdpu::comm_channel {

// Comch's limits, cut to what this API's 16-bit sizes can hold.
uint16_t max_message_size(const Device& device);
uint16_t max_queue_size(const Device& device);

/// What a program sets on an endpoint. The defaults and the smallest sizes are guesses.
struct EndpointProperties {
    Device* device = nullptr;
    Representor* representor = nullptr;
    std::optional<uint16_t> requested_message_size;
    std::optional<uint16_t> requested_send_queue_size;
    std::optional<uint16_t> requested_receive_queue_size;

    // The sizes in use.
    uint16_t message_size() const;
    uint16_t send_queue_size() const { return queue_size(requested_send_queue_size); }
    uint16_t receive_queue_size() const { return queue_size(requested_receive_queue_size); }

    /// Checks that the properties set so far are consistent.
    Status check() const;
    // Check that the endpoint can take the role, and return the service's name on the link, or the names to try.
    Status check_service(const char* name, std::string& link_name) const;
    Status check_client(const char* name, std::vector<std::string>& link_names) const;

private:
    Status check_role(Cap role, const char* name) const;
    uint16_t queue_size(std::optional<uint16_t> requested) const;
};

}  // namespace softdpu::comm_channel
