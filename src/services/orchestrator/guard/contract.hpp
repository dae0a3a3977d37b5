// SPDX-License-Identifier: Apache-2.0
// What the daemon tells a program's guard, and our library, about the program's port.
#pragma once

#include <netinet/in.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

namespace softdpu::orchestrator {

struct GuardOrders {
    /// "PORT INNER_PORT USER".
    static constexpr const char* kVariable = "SOFTDPU_INTERNAL_GRPC_GUARD";

    uint16_t port = 0;
    /// On 127.0.0.1, or 0 if the port is to be left alone.
    uint16_t inner_port = 0;
    /// The daemon's, which a wrapper may have left.
    uid_t user = ::geteuid();

    /// Nothing, outside a daemon.
    static std::optional<GuardOrders> inherited() {
        char* rest = std::getenv(kVariable);
        if (rest == nullptr) return std::nullopt;
        unsigned long numbers[3];
        for (unsigned long& number : numbers) {
            const char* start = rest;
            number = std::strtoul(start, &rest, 10);
            if (rest == start) return std::nullopt;
        }
        return GuardOrders{static_cast<uint16_t>(numbers[0]), static_cast<uint16_t>(numbers[1]),
                           static_cast<uid_t>(numbers[2])};
    }
};

}  // namespace softdpu::orchestrator
