// SPDX-License-Identifier: Apache-2.0
// The predefined datatypes and operators that the workers have too.
#pragma once

#include <mpi.h>
#include <softdpu/urom_ops.h>

#include <optional>

namespace softdpu::urom::mpi {

struct WorkerType {
    softdpu_urom_type type;
    uint32_t operators;     ///< A bit for each softdpu_urom_op that MPI allows on it.
    uint32_t elements = 1;  ///< A complex number has two.
};

std::optional<WorkerType> worker_type(MPI_Datatype type);
/// Also knows MPI_REPLACE and MPI_NO_OP.
std::optional<softdpu_urom_op> worker_operator(MPI_Op op);

}  // namespace softdpu::urom::mpi
