// SPDX-License-Identifier: Apache-2.0
// The requests of offloaded calls. Each is a generalized request, so MPI's own wait and test calls take it with any
// other. They are intercepted only to end the task first, and to report its failure.
#pragma once

#include "services/urom/mpi/offload/engine.hpp"

namespace softdpu::urom::mpi {

/// For a blocking call: runs the task to its end, and throws its failure.
inline void launch(const TaskRef& task, std::vector<Step> steps) { Engine::instance().run(task, std::move(steps)); }
/// For a nonblocking call: starts the task, and gives a request for it.
void launch(const TaskRef& task, std::vector<Step> steps, MPI_Request* request);

}  // namespace softdpu::urom::mpi
