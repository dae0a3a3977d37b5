// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "support/doca.hpp"

namespace softdpu::test {

/// Opens a device by its interface's name, which a sub-function does not share with its parent as it does its address.
inline doca_dev* open_named_device(std::string_view name) {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_create_list(&list, &count));
    doca_dev* device = nullptr;
    for (doca_devinfo* info : std::span(list, count)) {
        char own[DOCA_DEVINFO_IFACE_NAME_SIZE];
        ok(doca_devinfo_get_iface_name(info, own, sizeof(own)));
        if (own == name) ok(doca_dev_open(info, &device));
    }
    ok(doca_devinfo_destroy_list(list));
    return device;
}

}  // namespace softdpu::test
