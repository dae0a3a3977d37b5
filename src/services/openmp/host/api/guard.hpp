// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "services/openmp/host/runtime.hpp"

namespace softdpu::openmp {

/// The C boundary: compiled code cannot handle a failure, so one ends the program.
template <class Body>
auto guarded(const SourceLocation* place, Body&& body) {
    try {
        return body(Runtime::instance());
    } catch (const std::exception& error) {
        Runtime::instance().die(error, place);
    }
}

}  // namespace softdpu::openmp
