// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_dev.h>

#include "measure.hpp"

namespace softdpu::bench {

inline doca_dev_rep* open_first_representor(doca_dev* device) {
    doca_devinfo_rep** list = nullptr;
    uint32_t count = 0;
    doca_dev_rep* representor = nullptr;
    ok(doca_devinfo_rep_create_list(device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    ok(doca_dev_rep_open(list[0], &representor));
    ok(doca_devinfo_rep_destroy_list(list));
    return representor;
}

}  // namespace softdpu::bench
