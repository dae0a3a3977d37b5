// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstring>
#include <string_view>

#include "services/openmp/common/protocol.hpp"

namespace softdpu::openmp {

/// Reads a record of a device image, at any alignment.
template <class T>
T field_at(std::string_view bytes, uint64_t offset) {
    T value{};
    if (offset > bytes.size() || sizeof(T) > bytes.size() - offset)
        throw Error(DOCA_ERROR_INVALID_VALUE, "a device image is cut short");
    std::memcpy(&value, &bytes[offset], sizeof(T));
    return value;
}

}  // namespace softdpu::openmp
