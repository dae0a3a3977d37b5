// SPDX-License-Identifier: Apache-2.0
// The calls of DOCA 2.0 that ODOS uses, translated to those of today.
#include <softdpu/legacy.h>

#include <algorithm>

#include "runtime/device/node.hpp"

using namespace softdpu;

namespace {

doca_pci_bdf bdf_of(const PciAddress& address) {
    doca_pci_bdf bdf{};
    bdf.raw = static_cast<uint16_t>(address.bus << 8 | address.device << 3 | address.function);
    return bdf;
}

bool is_secondary_function(const doca_devinfo* devinfo) {
    return self(devinfo).identity().type != DOCA_PCI_FUNC_TYPE_PF;
}

}  // namespace

doca_error_t doca_devinfo_list_create(doca_devinfo*** list, uint32_t* count) {
    return api(NON_NULL(list, count), [&] {
        SOFTDPU_TRY(doca_devinfo_create_list(list, count));
        *count = static_cast<uint32_t>(std::remove_if(*list, *list + *count, is_secondary_function) - *list);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_devinfo_list_destroy(doca_devinfo** list) {
    return api(NON_NULL(list), [&] { return doca_devinfo_destroy_list(list); });
}

doca_error_t doca_devinfo_get_pci_addr(const doca_devinfo* devinfo, doca_pci_bdf* bdf) {
    return api(NON_NULL(devinfo, bdf), [&] { *bdf = bdf_of(self(devinfo).identity().address); });
}

doca_error_t doca_devinfo_rep_get_is_list_all_supported(const doca_devinfo* devinfo, uint8_t* supported) {
    return api(NON_NULL(devinfo, supported),
               [&] { return doca_devinfo_rep_cap_is_filter_all_supported(devinfo, supported); });
}

doca_error_t doca_devinfo_rep_list_create(doca_dev* dev, int filter, doca_devinfo_rep*** list, uint32_t* count) {
    return api(NON_NULL(dev, list, count), [&] { return doca_devinfo_rep_create_list(dev, filter, list, count); });
}

doca_error_t doca_devinfo_rep_list_destroy(doca_devinfo_rep** list) {
    return api(NON_NULL(list), [&] { return doca_devinfo_rep_destroy_list(list); });
}

doca_error_t doca_devinfo_rep_get_pci_addr(const doca_devinfo_rep* devinfo, doca_pci_bdf* bdf) {
    return api(NON_NULL(devinfo, bdf), [&] { *bdf = bdf_of(self(devinfo).identity().address); });
}

doca_error_t doca_dma_job_get_supported(doca_devinfo* devinfo, doca_dma_job_types /*job_type*/) {
    return api(NON_NULL(devinfo), [&] { return doca_dma_cap_task_memcpy_is_supported(devinfo); });
}

doca_error_t doca_log_global_level_set(uint32_t level) {
    return api(NON_NULL(), [&] { return doca_log_level_set_global_lower_limit(level); });
}

doca_error_t softdpu_comm_channel_ep_set_own_device_rep(doca_comm_channel_ep_t* ep) {
    return api(NON_NULL(ep), [&] {
        doca_dev* dev = nullptr;
        SOFTDPU_TRY(doca_comm_channel_ep_get_device(ep, &dev));
        if (dev == nullptr) return fail(DOCA_ERROR_BAD_STATE, "the endpoint has no device; set that first");
        const Device& device = self(dev);
        if (!device.has_representors()) {
            return fail(DOCA_ERROR_NOT_SUPPORTED, "{} has no representor; run a service with SOFTDPU_SIDE=dpu",
                        device.identity().ibdev_name);
        }
        doca_dev_rep* rep = nullptr;
        SOFTDPU_TRY(doca_dev_rep_open(device.node().representors_of(device).at(0), &rep));
        const Status status = doca_comm_channel_ep_set_device_rep(ep, rep);
        if (status != DOCA_SUCCESS) std::ignore = doca_dev_rep_close(rep);
        return status;
    });
}
