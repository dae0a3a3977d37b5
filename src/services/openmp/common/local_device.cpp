// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/common/local_device.hpp"

#include <span>

#include "runtime/diag/handles.hpp"
#include "services/openmp/common/descriptors.hpp"

namespace softdpu::openmp {
namespace {

LocalDevice open_device(bool on_dpu) {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    check(doca_devinfo_create_list(&list, &count), "list the devices");
    LocalDevice local;
    for (doca_devinfo* info : std::span(list, count)) {
        uint8_t has_representors = 0;
        doca_pci_func_type type{};
        std::ignore = doca_devinfo_rep_cap_is_filter_net_supported(info, &has_representors);
        check(doca_devinfo_get_pci_func_type(info, &type), "list the devices");
        if (local.device != nullptr || type != DOCA_PCI_FUNC_TYPE_PF || (has_representors != 0) != on_dpu) continue;
        check(doca_dev_open(info, &local.device), "open the device");
        diag::disown(local.device);
    }
    std::ignore = doca_devinfo_destroy_list(list);
    if (local.device == nullptr) {
        throw Error(DOCA_ERROR_NOT_FOUND,
                    "there is no {} device; unset SOFTDPU_SIDE, and use a BlueField's SOFTDPU_PROFILE",
                    on_dpu ? "DPU" : "host");
    }
    if (!on_dpu) return local;
    doca_devinfo_rep** representors = nullptr;
    check(doca_devinfo_rep_create_list(local.device, DOCA_DEVINFO_REP_FILTER_NET, &representors, &count),
          "list the representors");
    check(doca_dev_rep_open(representors[0], &local.representor), "open the representor");
    diag::disown(local.representor);
    std::ignore = doca_devinfo_rep_destroy_list(representors);
    return local;
}

}  // namespace

void check(doca_error_t status, const char* what) {
    if (status == DOCA_SUCCESS) return;
    // A call that ran out of descriptors has closed those that it did open, so a few may be free.
    constexpr size_t kMaxOpenedByACall = 8;
    throw Error(DOCA_ERROR_IO_FAILED, "cannot {} ({}){}", what, doca_error_get_name(status),
                has_spare_descriptors(kMaxOpenedByACall)
                    ? ""
                    : "; the process is out of file descriptors, so raise `ulimit -n`");
}

const LocalDevice& LocalDevice::host() {
    static const LocalDevice kDevice = open_device(false);
    return kDevice;
}

const LocalDevice& LocalDevice::dpu() {
    static const LocalDevice kDevice = open_device(true);
    return kDevice;
}

}  // namespace softdpu::openmp
