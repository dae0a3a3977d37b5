// SPDX-License-Identifier: Apache-2.0
// The fields that rules can name, each with its place in a packet.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "libs/flow/packet/header.hpp"

namespace softdpu::flow {

struct Field {
    enum class Kind : uint8_t { kNumber, kFlags, kMac, kAddress, kPort };

    std::string text(Bits value) const;
    /// The parser's own findings, and the inner layer, can only be read.
    bool is_writable() const {
        return slice.header < kLayerHeaders || (slice.header >= kVxlan && slice.header <= kMeta);
    }

    std::string name;
    Slice slice;
    Kind kind = Kind::kNumber;
    /// Whether a trace shows it for every packet.
    bool names_flow = false;
};

/// In the order of the packet. Some are other names for the same bits.
std::span<const Field> all_fields();
/// Null if there is none.
const Field* find_field(std::string_view name);
/// The field of the header kSample0 + `number`. Its slice may be changed while no rule names it.
Field& sample_field(size_t number);

}  // namespace softdpu::flow
