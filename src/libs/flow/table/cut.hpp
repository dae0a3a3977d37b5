// SPDX-License-Identifier: Apache-2.0
// Chooses how a node of a decision tree divides its rules.
#pragma once

#include <optional>

#include "libs/flow/table/decision_tree.hpp"

namespace softdpu::flow {

/// The bits of one lane that the nodes above have cut by, and their values.
struct FixedBits {
    uint16_t mask = 0;
    uint16_t value = 0;
};

/// The values of a cut's bits that a rule allows: `count` from `first` on, or all those that differ from `first` only
/// in `free` bits.
struct Cells {
    template <class Visit>
    void for_each(Visit&& visit) const {
        for (uint32_t i = 0, subset = 0; i < count; ++i, subset = (subset - free) & free)
            visit(free != 0 ? first | subset : (first + i) & mask);
    }

    uint32_t count = 0;
    uint32_t first = 0;
    uint32_t free = 0;
    uint32_t mask = 0;
};

struct Cut {
    /// A rule is filed under at most this many cells.
    static constexpr uint32_t kMostCopies = 8;

    uint32_t size() const { return mask + 1U; }
    /// Has no cells for a rule that belongs in the rest.
    Cells cells_of(const Box& box, FixedBits fixed) const;
    FixedBits fix(FixedBits fixed, uint32_t cell) const {
        return {static_cast<uint16_t>(fixed.mask | mask << shift), static_cast<uint16_t>(fixed.value | cell << shift)};
    }

    uint16_t lane = 0;
    uint16_t shift = 0;
    uint16_t mask = 0;
};

/// Returns nothing if no cut helps. `copies` is how many copies of a rule the cut may make on average, and is divided
/// by what it does make.
std::optional<Cut> choose_cut(std::span<const Box* const> boxes, std::span<const FixedBits> fixed, float& copies);

}  // namespace softdpu::flow
