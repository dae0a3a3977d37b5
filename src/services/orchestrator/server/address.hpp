// SPDX-License-Identifier: Apache-2.0
// Where a gRPC server listens.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/file_descriptor.hpp"
#include "services/orchestrator/server/peer.hpp"

namespace softdpu::orchestrator {

std::string host_text(const Endpoint& endpoint);

struct Address {
    std::string host;  ///< Without brackets.
    uint16_t port = 0;

    /// HOST[:PORT], [IPV6][:PORT] or a bare IPv6 address. Throws std::invalid_argument with the cause.
    static Address parse(std::string_view text, std::optional<uint16_t> default_port);
    std::string text() const;

    /// All that the host stands for.
    std::vector<Endpoint> endpoints() const;
    /// Gives a bound socket for each endpoint, and 0, or else an errno value. A port of 0 becomes the kernel's choice.
    int bind(std::vector<FileDescriptor>& sockets);
    /// What `bind` would give.
    int try_bind() const;
    /// The gRPC target at which something accepts connections now, if there is one. Throws std::runtime_error if
    /// descriptors have run out.
    std::optional<std::string> find_listener() const;

    bool operator==(const Address&) const = default;
};

}  // namespace softdpu::orchestrator
