// SPDX-License-Identifier: Apache-2.0
// What the daemon tells the guard and libsoftdpu_grpc about a program's port, through the environment.
#pragma once

#include <netinet/in.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

namespace softdpu::orchestrator {

struct GuardSettings {
    /// Its value is "PORT INNER_PORT USER".
    static constexpr const char* kVariable = "SOFTDPU_INTERNAL_GRPC_GUARD";

    uint16_t port = 0;
    /// The port of 127.0.0.1 to which the guard moves `port`, or 0 to leave `port` alone.
    uint16_t inner_port = 0;
    /// The daemon's user. A wrapper script may run the program as another.
    uid_t user = ::geteuid();

    /// Returns nothing unless a daemon started this process.
    static std::optional<GuardSettings> inherited() {
        char* rest = std::getenv(kVariable);
        if (rest == nullptr) return std::nullopt;
        unsigned long numbers[3];
        for (unsigned long& number : numbers) {
            const char* start = rest;
            number = std::strtoul(start, &rest, 10);
            if (rest == start) return std::nullopt;
        }
        return GuardSettings{static_cast<uint16_t>(numbers[0]), static_cast<uint16_t>(numbers[1]),
                             static_cast<uid_t>(numbers[2])};
    }
};

}  // namespace softdpu::orchestrator
