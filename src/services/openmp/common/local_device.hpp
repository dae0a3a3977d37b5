// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_dev.h>

#include "services/openmp/common/protocol.hpp"

namespace softdpu::openmp {

/// Unless a DOCA call has succeeded, throws an Error that reads "cannot `what`".
void check(doca_error_t status, const char* what);

/// The first physical function of one side, and on the DPU side its representor. Never closed.
struct LocalDevice {
    static const LocalDevice& host();
    static const LocalDevice& dpu();

    doca_dev* device = nullptr;
    doca_dev_rep* representor = nullptr;
};

}  // namespace softdpu::openmp
