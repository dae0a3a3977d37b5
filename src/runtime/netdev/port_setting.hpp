// SPDX-License-Identifier: Apache-2.0
// The syntax of SOFTDPU_PORTS.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/device/device.hpp"

namespace softdpu::netdev {

struct NetdevSetting {
    enum class Kind { kNone, kTap, kInterface, kCapture, kCable, kPeer };

    bool operator==(const NetdevSetting&) const = default;

    Kind kind = Kind::kNone;
    std::string name;     ///< Of the TAP, interface, cable or link.
    std::string in, out;  ///< Capture files. Either may be empty.
    /// For kPeer: which end of the link, and whether the port gets it for want of an item.
    bool is_representor = false;
    bool is_implied = false;
};

/// Whether a replay goes as fast as its frames are taken, or keeps the intervals that the capture has recorded.
enum class Pace : uint8_t { kFull, kRecorded };

struct ReplaySetting {
    bool operator==(const ReplaySetting&) const = default;

    /// How long the rules must stay unchanged before a capture file is replayed, unless there is a better sign.
    std::chrono::milliseconds quiet{1000};
    /// Unless this is empty, the replay begins when this file exists, and on no other sign.
    std::string start_file;
    Pace pace = Pace::kFull;
    /// That of the network where the capture was made.
    uint32_t mtu = 1500;
};

struct PortSetting {
    bool operator==(const PortSetting&) const = default;

    NetdevSetting wire;
    NetdevSetting kernel;
    ReplaySetting replay;
};

/// Validates all of SOFTDPU_PORTS, and returns the item that has the function's name, or else that of port `id`.
Status read_port_setting(const PciFunction& function, uint16_t id, PortSetting& setting);

}  // namespace softdpu::netdev
