// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <vector>

#include "runtime/core/memory/mappings.hpp"

namespace softdpu {

/// Tells the mappings under a registration from later ones at the same addresses.
///
/// One of a file is known by its file and offset. An anonymous one gets a NUMA policy, the only property that is cheap
/// to read and leaves its pages and its use alone. Whole mappings are marked, so that none is split, and only while
/// they are registered, since the kernel joins no marked mapping to an unmarked one.
class Marks {
public:
    Marks() = default;
    Marks(const Marks&) = delete;
    Marks& operator=(const Marks&) = delete;
    ~Marks() { clear(); }

    /// Whether the machine has one NUMA node, and so a policy changes nothing at all.
    static bool are_free();

    /// Adds the part of `mapping` from `begin` to `end`, behind those before it. A policy that the program has set
    /// serves as it is. An anonymous mapping stays unknown without `may_mark`, or where the kernel has no policies.
    /// Returns whether the mapping lies where an earlier one that is still marked has been.
    bool add(const Mapping& mapping, uintptr_t begin, uintptr_t end, bool may_mark);
    void clear();

    /// Whether some bytes from `begin` to `end` are known to be of another mapping. `now` has them all; or is null, if
    /// it cannot be looked up.
    bool replaced(uintptr_t begin, uintptr_t end, const Mapping* now) const;
    /// The same for files alone, which a signal handler may ask.
    bool is_other_file(uintptr_t address, const Mapping& now) const;

    class Marking;

private:
    struct Piece {
        uintptr_t end;
        FilePlace file;
        bool marked;
        /// Of the latest marking of any memory, when this piece was added.
        uint64_t serial;
    };

    std::vector<Piece>::const_iterator piece_at(uintptr_t address) const;

    std::vector<Piece> pieces_;
    std::vector<std::shared_ptr<Marking>> markings_;
};

}  // namespace softdpu
