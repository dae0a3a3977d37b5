// SPDX-License-Identifier: Apache-2.0
// How a failure becomes an MPI error code, and reaches an error handler.
#pragma once

#include <doca_error.h>
#include <mpi.h>

#include <new>
#include <string>

namespace softdpu::urom::mpi {

struct MpiFailure {
    int error_class = MPI_SUCCESS;
    std::string why{};
    bool is_logged = false;

    /// For a call of softdpu's that has just failed on this thread.
    static MpiFailure of(doca_error_t status);
    /// An error code of that class, whose MPI_Error_string says why. Logs each new cause.
    int code() const;
};

/// A communicator or a window.
class ErrorHandlerOwner {
public:
    /// Calls the error handler. Returns the code, if that returns.
    virtual int raise(const MpiFailure& failure) const = 0;

    /// Runs `body`, which may throw an MpiFailure, and returns what an MPI function would.
    int guard(auto&& body) const {
        try {
            body();
            return MPI_SUCCESS;
        } catch (const MpiFailure& failure) {
            return raise(failure);
        } catch (const std::bad_alloc&) {
            return raise({MPI_ERR_NO_MEM, "out of memory"});
        }
    }

protected:
    ~ErrorHandlerOwner() = default;
};

/// Throws unless an MPI function has succeeded.
void require_success(int code);

}  // namespace softdpu::urom::mpi
