// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace softdpu::tool {

/// The program, or a shared library that it has loaded.
struct LoadedObject {
    std::string path;  ///< As the loader has it. Empty for the program.
    std::string name;  ///< Its soname, or else its file's name.
    std::vector<std::string> needed;
};

std::vector<LoadedObject> loaded_objects();
/// Rises whenever an object is loaded.
uint64_t count_of_loads();

}  // namespace softdpu::tool
