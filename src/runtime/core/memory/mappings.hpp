// SPDX-License-Identifier: Apache-2.0
// What the kernel knows of this process's address space.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu {

/// Which pages of which file a mapping shows. All zero for anonymous memory.
struct FilePlace {
    uint64_t inode = 0;
    /// The address that the file's first byte would have.
    uintptr_t origin = 0;

    bool operator==(const FilePlace&) const = default;
};

/// A run of pages that the kernel treats alike, or a hole between two such.
struct Mapping {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    bool mapped = false;
    int protection = 0;  ///< PROT_ bits.
    FilePlace file{};

    bool of_file() const { return file.inode != 0; }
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

}  // namespace softdpu
