// SPDX-License-Identifier: Apache-2.0
// What the kernel knows of this process's address space.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/file_descriptor.hpp"

namespace softdpu {

/// A run of pages that the kernel treats alike, or a hole between two such.
struct Mapping {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    bool mapped = false;
    int protection = 0;  ///< PROT_ bits.
    bool of_file = false;
};

/// Looks mappings up, at ascending addresses, without allocating. From Linux 6.11 each costs one system call.
/// Before that only the text of /proc/self/maps tells, at a cost that grows with the number of mappings.
class Mappings {
public:
    enum class Effort : uint8_t { kQuick, kAny };

    explicit Mappings(Effort effort) : effort_(effort) {}

    /// A hole begins at the page of `address`. Nothing, if the kernel does not tell at this effort.
    std::optional<Mapping> at(uintptr_t address);

private:
    using Line = std::array<char, 128>;

    std::optional<Mapping> read_from(uintptr_t address);
    /// Cuts a long line short. False at the end of the text.
    bool read_line(Line& line);

    Effort effort_;
    FileDescriptor text_;
    std::array<char, 1024> buffer_;
    std::string_view unread_;
    Mapping last_read_;
};

uintptr_t page_floor(uintptr_t address);
uintptr_t page_ceiling(uintptr_t address);

// A mark tells a mapping from a later one at the same address. It is a NUMA policy, the only property of a mapping that
// is cheap to read and leaves its pages and its use alone. Whole mappings are marked, so none is split.

/// Whether the machine has one NUMA node, and so a mark changes nothing at all.
bool marks_are_free();
/// A policy that the program has set serves as it is. Fails where the kernel or a container has no policies.
bool mark(const Mapping& mapping);
bool lacks_mark(uintptr_t address);

}  // namespace softdpu
