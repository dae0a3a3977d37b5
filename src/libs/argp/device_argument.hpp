// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/argp/parsed_args.hpp"
#include "runtime/device/device.hpp"

namespace softdpu::argp {

/// The PCI functions that a flag of type DEVICE or DEVICE_REP names. None is open yet.
struct DeviceArgument {
    Device* device = nullptr;
    std::vector<Representor*> representors;
    std::string devargs;

    /// Parses "pci/03:00.0" or "aux/2"; then, for DEVICE_REP, ",pf0vf0" or ",pf0vf[0-2,5]"; then ",devargs".
    static DeviceArgument resolve(const FlagValue& argument);
};

}  // namespace softdpu::argp
