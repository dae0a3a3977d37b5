// SPDX-License-Identifier: Apache-2.0
// Describes which packets a rule is for.
#pragma once

#include <optional>
#include <vector>

#include "libs/flow/packet/field.hpp"
#include "libs/flow/packet/packet.hpp"

namespace softdpu::flow {

/// Requires some bits to have a value. An absent header reads as zeros.
struct MatchTerm {
    Slice slice;
    Bits mask = 0;
    Bits value = 0;
    /// For a pipe's term: each entry gives the value.
    bool by_entry = false;
};

/// Requires a header to be present, and an aligned field of 16 bits to lie in a range.
struct PortRange {
    Slice slice;
    uint16_t first = 0;
    uint16_t last = 0;
};

struct Comparison {
    enum class Operator : uint8_t { kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual };

    bool holds(Packet& packet) const;

    Slice left;
    Operator operation = Operator::kEqual;
    Slice right{};  ///< If its width is 0, `value` is the right operand.
    Bits value = 0;
};

struct MatchSpec {
    std::vector<MatchTerm> terms;
    /// The Geneve options that the headers kOption0 and up stand for.
    std::vector<OptionHead> options;
    /// Only entries of a PriorityTable have these.
    std::vector<PortRange> ranges;
    std::optional<Comparison> condition;
};

}  // namespace softdpu::flow
