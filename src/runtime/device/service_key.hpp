// SPDX-License-Identifier: Apache-2.0
// Which function a service of Comch or Comm Channel is for. A key is a physical function's number, or the name of any
// other function's representor.
#pragma once

#include <string>
#include <vector>

#include "runtime/device/device.hpp"

namespace softdpu {

/// INVALID_VALUE unless a function lies behind the representor.
Status check_has_function(const Representor& representor);
/// That of the function behind the representor.
std::string service_key(const Representor& representor);
/// Those under which a client on the device looks for a service, in order. Any function of the DPU may stand in
/// for the host's physical function of its port, since a host's card can have any address.
std::vector<std::string> service_keys(const Device& device);

}  // namespace softdpu
