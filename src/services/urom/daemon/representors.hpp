// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <vector>

#include "runtime/device/device.hpp"

namespace softdpu::urom {

struct RepresentedFunction {
    Device* device;
    Representor* representor;
};

/// Finds what --representor lists, each once. NOT_FOUND for an unknown name, and NOT_SUPPORTED if there are none.
Status find_representors(std::string_view list, std::vector<RepresentedFunction>& found);

}  // namespace softdpu::urom
