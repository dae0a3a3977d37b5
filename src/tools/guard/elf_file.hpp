// SPDX-License-Identifier: Apache-2.0
// What the dynamic loader would see of DOCA in an ELF file. The file may be damaged in any way.
#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace softdpu::tool {

/// Says what is wrong with a file, without naming it.
struct BadElf : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct ElfSymbol {
    std::string name;
    std::string version;  ///< Empty if it has none.
    bool weak = false;
    auto operator<=>(const ElfSymbol&) const = default;
};

struct DocaLinkage {
    uint16_t machine = 0;
    std::vector<std::string> libraries;  ///< The libdoca_* that it needs.
    bool needs_libomptarget = false;
    bool has_our_note = false;  ///< That of softdpu/compat_note.h.
    // The doca_* and priv_doca_* symbols, sorted.
    std::vector<ElfSymbol> imports;
    std::vector<ElfSymbol> exports;
};

/// Needs no section headers. Throws BadElf.
DocaLinkage read_doca_linkage(const std::filesystem::path& path);

}  // namespace softdpu::tool
