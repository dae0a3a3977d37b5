// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "services/openmp/host/runtime.hpp"

namespace softdpu::openmp {

/// The C boundary: compiled code cannot handle a failure, so any failure ends the program.
template <class Body>
auto guarded(const SourceLocation* location, Body&& body) {
    try {
        return body(OffloadRuntime::instance());
    } catch (const std::exception& error) {
        OffloadRuntime::instance().die(error, location);
    }
}

}  // namespace softdpu::openmp
