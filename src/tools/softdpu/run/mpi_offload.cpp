// SPDX-License-Identifier: Apache-2.0
#include "tools/softdpu/run/mpi_offload.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/settings.hpp"
#include "tools/softdpu/sdk/environment.hpp"

namespace softdpu::tool {

std::vector<std::string> prepare_mpi_offload() {
    std::string mode;
    std::string minimum;
    if (settings::kOffloadMpi.read(mode) != DOCA_SUCCESS || mode != "on" ||
        settings::kOffloadMinimum.read(minimum) != DOCA_SUCCESS)
        return {};
    const std::filesystem::path library = installation_prefix() / "lib/libsoftdpu_mpi.so.0";
    if (!exists(library)) {
        throw Error(DOCA_ERROR_NOT_SUPPORTED,
                    "this installation has no MPI offload; install softdpu-ucx, or the full tarball");
    }
    // Both LD_PRELOAD and Open MPI would split the path at a space. The bare name is found through LD_LIBRARY_PATH.
    if (library.native().find(' ') != std::string::npos) return {library.filename()};
    const std::string agent =
        fmt::format("{}/bin/softdpu {} {}", installation_prefix().native(), kMpiRankFlag, minimum);
    for (const char* variable : {"OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent"})
        ::setenv(variable, agent.c_str(), 0);
    return {library};
}

}  // namespace softdpu::tool
