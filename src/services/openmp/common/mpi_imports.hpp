// SPDX-License-Identifier: Apache-2.0
// Redirects the calls that loaded binaries make to MPI, by changing their global offset tables. No symbol is defined,
// so this needs no place in the link order, and a profiling library still gets every call.
#pragma once

#include <functional>
#include <string_view>

namespace softdpu::openmp {

/// One binary's use of a function named MPI_* or PMPI_* that another binary defines.
struct MpiImport {
    /// The name without that prefix, such as "Send".
    std::string_view function() const { return std::string_view(name).substr(name[0] == 'P' ? 5 : 4); }
    /// Where the binary's calls go now, or null if nothing defines the function.
    void* target() const;

    const char* name;
    void* binary;  ///< A handle of dlopen's.
    void** slot;
};

/// Asks `choose` about each import of each loaded binary. It returns where the calls shall go, or null to leave them.
/// Takes the dynamic loader's lock. Throws Error if a table cannot be written.
void redirect_mpi_imports(const std::function<void*(const MpiImport&)>& choose);

}  // namespace softdpu::openmp
