// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "services/openmp/host/abi.hpp"

namespace softdpu::openmp {

/// A copy of what one executable or shared library registers.
struct HostBinary {
    /// A kernel, which has size 0, or a variable.
    struct Symbol {
        uintptr_t address;
        std::string name;
        uint64_t size;
    };
    struct Image {
        uint16_t machine;
        std::string elf;
    };

    /// Throws Error for a format that it does not know.
    explicit HostBinary(const BinaryDescriptor& descriptor);

    const BinaryDescriptor* identity;
    std::string search_path;
    std::vector<Image> images;
    std::vector<Symbol> symbols;
    uint64_t requirements = 0;
};

}  // namespace softdpu::openmp
