// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_dev.h>

namespace softdpu::flow_server {

/// What a port starts on: a device, or one of its representors.
struct PortDevice {
    doca_devinfo* device = nullptr;
    doca_devinfo_rep* representor = nullptr;
};

}  // namespace softdpu::flow_server
