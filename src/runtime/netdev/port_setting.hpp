// SPDX-License-Identifier: Apache-2.0
// The syntax of SOFTDPU_PORTS.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/base/status.hpp"

namespace softdpu::netdev {

struct NetdevSetting {
    enum class Kind { kNone, kTap, kInterface, kCapture };

    Kind kind = Kind::kNone;
    std::string name;     ///< Of the TAP or interface.
    std::string in, out;  ///< Capture files. Either may be empty.
};

struct PortSetting {
    NetdevSetting wire;
    NetdevSetting kernel;
    /// How long the rules must stay unchanged before a capture file is replayed.
    std::chrono::milliseconds quiet{1000};
};

/// Validates all of `text`, and returns the part for port `id`.
Status parse_port_setting(std::string_view text, uint16_t id, PortSetting& setting);

}  // namespace softdpu::netdev
