// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/errors.hpp"

#include <map>
#include <mutex>

#include "runtime/base/log.hpp"

namespace softdpu::urom::mpi {
namespace {

std::string text_of(int code) {
    std::string text(MPI_MAX_ERROR_STRING, 0);
    int length = 0;
    PMPI_Error_string(code, text.data(), &length);
    text.resize(length);
    return text;
}

}  // namespace

MpiFailure MpiFailure::of(doca_error_t status) {
    return {status == DOCA_ERROR_INVALID_VALUE ? MPI_ERR_ARG : MPI_ERR_OTHER, last_error(), true};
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
    if (!is_logged && codes.size() < kMaxCodes) log_error(DOCA_SUCCESS, "{}", why);
    if (codes.size() == kMaxCodes || PMPI_Add_error_code(error_class, &added) != MPI_SUCCESS) return error_class;
    PMPI_Add_error_string(added, text.c_str());
    // MPICH 4.0 gives an unrelated text for such a code, which would mislead more than the bare class.
    return codes[text] = text_of(added).find(text) != std::string::npos ? added : error_class;
}

void require_success(int code) {
    if (code == MPI_SUCCESS) return;
    int error_class = MPI_ERR_OTHER;
    PMPI_Error_class(code, &error_class);
    throw MpiFailure{error_class, text_of(code)};
}

}  // namespace softdpu::urom::mpi
