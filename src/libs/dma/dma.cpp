// SPDX-License-Identifier: Apache-2.0
#include "libs/dma/dma.hpp"

namespace softdpu::dma {

Status Dma::create(Device& device, doca_dma*& dma) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kDmaMemcpy));
    dma = new Dma(device);
    return DOCA_SUCCESS;
}

Status Dma::set_ordered(bool ordered) {
    SOFTDPU_TRY(check_idle());
    tasks().keeps_order = ordered;
    return DOCA_SUCCESS;
}

}  // namespace softdpu::dma
