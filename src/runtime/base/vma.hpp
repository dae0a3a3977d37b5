// SPDX-License-Identifier: Apache-2.0
// Looks up a process's virtual memory areas (VMAs).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu {

/// Which pages of which file a mapping shows. All zero for anonymous memory.
struct FileBacking {
    uint64_t inode = 0;
    /// The address that the file's first byte would have.
    uintptr_t origin = 0;

    bool operator==(const FileBacking&) const = default;
};

/// One mapping, as in a line of /proc/self/maps, or the hole between two.
struct Vma {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    bool mapped = false;
    int protection = 0;  ///< PROT_ bits.
    FileBacking file{};
    // Only a query gives these two.
    bool shared = false;
    uint64_t device = 0;

    bool is_file_backed() const { return file.inode != 0; }
};

/// The first mapping that ends above `address`, in the process whose /proc/PID/maps is open as `maps`. Empty before
/// Linux 6.11, or if that process has gone.
std::optional<Vma> query_vma(int maps, uintptr_t address);

/// Looks up this process's VMAs at ascending addresses, without allocating. From Linux 6.11 each lookup is one
/// PROCMAP_QUERY ioctl. Older kernels need a parse of /proc/self/maps, whose cost grows with the number of mappings.
class VmaReader {
public:
    enum class Method : uint8_t { kQueryOnly, kQueryOrParse };

    explicit VmaReader(Method method) : method_(method) {}

    /// The VMA at `address`, or the hole from its page on. Empty if the method allowed cannot tell.
    std::optional<Vma> at(uintptr_t address);

private:
    using MapsLine = std::array<char, 128>;

    std::optional<Vma> read_from(uintptr_t address);
    /// Truncates a long line. Returns false at the end of the file.
    bool read_line(MapsLine& line);

    Method method_;
    FileDescriptor maps_file_;
    std::array<char, 1024> buffer_;
    std::string_view unread_;
    Vma last_read_;
};

uintptr_t page_floor(uintptr_t address);
uintptr_t page_ceiling(uintptr_t address);

}  // namespace softdpu
