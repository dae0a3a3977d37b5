// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "services/openmp/host/abi.hpp"

namespace softdpu::openmp {

/// A copy of what one executable or shared library registers.
struct Binary {
    /// A kernel has no size.
    struct Symbol {
        uintptr_t address;
        std::string name;
        uint64_t size;
    };
    struct Image {
        uint16_t machine;
        std::string elf;
    };

    /// Throws a Failure for a format that it does not know.
    explicit Binary(const BinaryDescriptor& descriptor);

    const BinaryDescriptor* identity;
    std::string search_path;
    std::vector<Image> images;
    std::vector<Symbol> symbols;
    uint64_t requirements = 0;
};

}  // namespace softdpu::openmp
