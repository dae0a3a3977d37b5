// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/boundary.hpp"

namespace softdpu::ucx_layer {

ucs_status_t ucs_status_of(Status status) noexcept {
    switch (status) {
        case DOCA_SUCCESS:
            return UCS_OK;
        case DOCA_ERROR_INVALID_VALUE:
            return UCS_ERR_INVALID_PARAM;
        case DOCA_ERROR_NOT_PERMITTED:
            return UCS_ERR_REJECTED;
        case DOCA_ERROR_NOT_FOUND:
            return UCS_ERR_UNREACHABLE;
        case DOCA_ERROR_UNSUPPORTED_VERSION:
            return UCS_ERR_UNSUPPORTED;
        case DOCA_ERROR_TIME_OUT:
            return UCS_ERR_TIMED_OUT;
        case DOCA_ERROR_NO_MEMORY:
            return UCS_ERR_NO_MEMORY;
        default:
            return UCS_ERR_IO_ERROR;
    }
}

}  // namespace softdpu::ucx_layer
