// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <softdpu/compat_note.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace softdpu::tool {

struct ElfSymbol {
    std::string name;
    std::string version;  ///< Empty if it has none.
    bool weak = false;
    auto operator<=>(const ElfSymbol&) const = default;
};

/// What the dynamic loader sees of DOCA in a program or a shared library.
struct DocaLinkage {
    uint16_t machine = 0;
    std::vector<std::string> libraries;  ///< The libdoca_* that it needs.
    bool needs_libomptarget = false;
    bool has_compat_note = false;
    // The doca_* and priv_doca_* symbols, sorted.
    std::vector<ElfSymbol> imports;
    std::vector<ElfSymbol> exports;
};

inline bool is_doca_symbol(std::string_view name) {
    return name.starts_with("doca_") || name.starts_with("priv_doca_");
}

/// Searches a note segment for the note of softdpu/compat_note.h. In a program built with AddressSanitizer the segment
/// may have red zones, which memmem would report.
[[gnu::no_sanitize_address]] inline bool contains_compat_note(const char* notes, size_t size) {
    const auto* note = reinterpret_cast<const char*>(&softdpu_compat_note);
    for (size_t at = 0; at + sizeof(softdpu_compat_note) <= size; ++at) {
        for (size_t same = 0; notes[at + same] == note[same];) {
            if (++same == sizeof(softdpu_compat_note)) return true;
        }
    }
    return false;
}

}  // namespace softdpu::tool
