// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/errors.hpp"

#include <map>
#include <mutex>

#include "runtime/base/last_error.hpp"

namespace softdpu::urom::mpi {

MpiFailure MpiFailure::of(doca_error_t status) {
    return {status == DOCA_ERROR_INVALID_VALUE ? MPI_ERR_ARG : MPI_ERR_OTHER, last_error()};
}

int MpiFailure::code() const {
    // MPI never frees a code, and has a few thousand at most.
    constexpr size_t kMaxCodes = 256;
    static std::mutex mutex;
    static auto& codes = *new std::map<std::string, int>;
    const std::string text = ("softdpu's MPI offload: " + why).substr(0, MPI_MAX_ERROR_STRING - 1);
    const std::scoped_lock lock(mutex);
    if (const auto known = codes.find(text); known != codes.end()) return known->second;
    int added = 0;
    if (codes.size() == kMaxCodes || PMPI_Add_error_code(error_class, &added) != MPI_SUCCESS) return error_class;
    PMPI_Add_error_string(added, text.c_str());
    return codes[text] = added;
}

void require_success(int code) {
    if (code == MPI_SUCCESS) return;
    MpiFailure failure{MPI_ERR_OTHER, std::string(MPI_MAX_ERROR_STRING, 0)};
    int length = 0;
    PMPI_Error_class(code, &failure.error_class);
    PMPI_Error_string(code, failure.why.data(), &length);
    failure.why.resize(length);
    throw failure;
}

}  // namespace softdpu::urom::mpi
