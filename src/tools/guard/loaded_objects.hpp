// SPDX-License-Identifier: Apache-2.0
// Reads the objects of this process where the loader has mapped them, so that the guard opens no file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/guard/doca_linkage.hpp"

namespace softdpu::tool {

/// The program, or a shared library that it has loaded.
struct LoadedObject {
    std::string path;  ///< As the loader has it. Empty for the program.
    std::string name;  ///< Its soname, or else its file's name.
    std::vector<std::string> needed;
    const void* program_headers = nullptr;  ///< Identifies it to `linkage_of`.
};

std::vector<LoadedObject> loaded_objects();

/// Fills in only the note and the symbols, without their versions. Empty if the object has been unloaded.
DocaLinkage linkage_of(const LoadedObject& object);

/// Rises whenever an object is loaded.
uint64_t load_count();

}  // namespace softdpu::tool
