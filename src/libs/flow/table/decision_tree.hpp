// SPDX-License-Identifier: Apache-2.0
// A decision tree for rules with masks and ranges. A key is a row of lanes of 16 bits. Each inner node cuts by some
// bits of one lane. It files a rule under every value of those bits that the rule allows, or if those are many, in its
// "rest", which every packet visits too. So rules are seldom copied, and a packet meets only a few candidates.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "libs/flow/table/entry.hpp"
#include "runtime/base/rcu.hpp"
#include "runtime/netdev/frame.hpp"

namespace softdpu::flow {

inline constexpr size_t kLanes = 8;
using Lanes = uint16_t __attribute__((vector_size(2 * kLanes)));

/// A lane passes if `(lane & mask) - low <= span`. A range has a mask of all ones; all else has a span of 0.
struct LaneTests {
    Lanes mask, low, span;
};

/// A rule as the tree sees it. Its LaneTests follow in memory.
struct alignas(16) Box {
    const LaneTests* tests() const { return reinterpret_cast<const LaneTests*>(this + 1); }

    /// The lowest wins. No two are equal.
    uint64_t rank;
    BlockNumber entry;
    /// Whether the entry has a condition that the tests leave out.
    bool has_condition;
};

/// One thread at a time changes it, while any number search it.
class DecisionTree {
public:
    /// Checks the condition of a box for the packet at an index.
    struct Conditions {
        virtual bool hold(const Box& box, size_t packet) const = 0;

    protected:
        ~Conditions() = default;
    };

    /// A key has `vectors` times kLanes lanes. The boxes stay the caller's.
    DecisionTree(size_t vectors, std::vector<const Box*> boxes);
    DecisionTree(const DecisionTree&) = delete;
    DecisionTree& operator=(const DecisionTree&) = delete;
    ~DecisionTree();

    void insert(const Box& box, RetireList& retired);
    void erase(const Box& box, RetireList& retired);
    /// Finds the best box, or null, for each of at most kBurst keys.
    void search(const Lanes* keys, size_t count, const Conditions& conditions, const Box** best) const;

    /// The address of a box, a leaf or an inner node, with its kind in the lowest bits. 0 is none.
    using Link = uintptr_t;

private:
    size_t vectors_;
    std::atomic<Link> root_{0};
};

}  // namespace softdpu::flow
