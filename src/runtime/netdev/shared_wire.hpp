// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "runtime/netdev/port_setting.hpp"

namespace softdpu::netdev {

/// Something that only the ports of one function may hold.
struct SharedWire {
    enum class Sharing : uint8_t {
        kNever,
        kByState,  ///< Among processes whose states differ.
        kInTurn,   ///< Also in equal states that were not chosen. The one that reads then goes on.
    };

    /// What opening the netdev takes. Unless it can never be shared, that is at most one.
    static std::vector<SharedWire> of(const NetdevSetting& netdev);
    /// Stands for a device's operation states, whatever its wires are.
    static SharedWire of(const PciFunction& function);

    std::string key;    ///< The same in every process, and for no other wire.
    std::string title;  ///< As in "the TAP 'wire'".
    Sharing sharing = Sharing::kByState;
};

}  // namespace softdpu::netdev
