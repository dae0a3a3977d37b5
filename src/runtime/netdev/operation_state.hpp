// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>

#include "runtime/device/device.hpp"

namespace softdpu::netdev {

/// A port's rank among the processes that share its wire. The first of these that one of them has gets the frames.
enum class OperationState : uint8_t {
    kActive,
    kReadyToSwap,
    kStandby,
    /// The port has queues, and a steering may yet bring its state. Any number of processes may be in this one.
    kUnsteered,
    /// Never gets frames. Any number of processes may be in this one.
    kUnconnected,
};

/// For whom, and how, a port holds its wires.
struct Role {
    const PciFunction* function;
    OperationState state;
    /// Whether the program has asked for the state, and so expects a refusal if another process has it.
    bool is_chosen = false;
};

}  // namespace softdpu::netdev
