// SPDX-License-Identifier: Apache-2.0
#include <doca_dev.h>

#include <cstring>

#include "runtime/device/node.hpp"

using namespace softdpu;

namespace {

Status copy_bytes(const void* answer, size_t length, void* out, size_t size) {
    if (size < length) return fail(DOCA_ERROR_INVALID_VALUE, "the size is {}; the answer needs {} bytes", size, length);
    std::memcpy(out, answer, length);
    return DOCA_SUCCESS;
}

Status copy_text(std::string_view text, char* out, size_t size) {
    return copy_bytes(std::string(text).c_str(), text.size() + 1, out, size);
}

Status get_index(const PciFunction& function, doca_pci_func_type type, uint32_t& index) {
    if (function.identity().type != type) return DOCA_ERROR_NOT_SUPPORTED;
    index = function.identity().index;
    return DOCA_SUCCESS;
}

}  // namespace

doca_error_t doca_devinfo_create_list(doca_devinfo*** list, uint32_t* count) {
    return api(NON_NULL(list, count), [&] {
        Node* node = nullptr;
        SOFTDPU_TRY(Node::current(node));
        node->reset_warnings();
        *list = new doca_devinfo*[node->devices().size()];
        *count = 0;
        for (Device& device : node->devices()) (*list)[(*count)++] = &device;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_devinfo_destroy_list(doca_devinfo** list) {
    return api(NON_NULL(list), [&] { delete[] list; });
}

doca_error_t doca_dev_open(doca_devinfo* devinfo, doca_dev** dev) {
    return api(NON_NULL(devinfo, dev), [&] {
        self(devinfo).open();
        *dev = &self(devinfo);
    });
}

doca_error_t doca_dev_close(doca_dev* dev) {
    // NVIDIA's DMA samples close a device that they have set to null, and fail unless that succeeds.
    if (dev == nullptr) return DOCA_SUCCESS;
    return api(NON_NULL(dev), [&] { return self(dev).close(); });
}

doca_devinfo* doca_dev_as_devinfo(const doca_dev* dev) {
    return api_value(NON_NULL(dev), [&] { return &self(const_cast<doca_dev*>(dev)); });
}

doca_error_t doca_devinfo_get_pci_addr_str(const doca_devinfo* devinfo, char* pci_addr) {
    return api(NON_NULL(devinfo, pci_addr), [&] {
        return copy_text(self(devinfo).identity().address.text(), pci_addr, DOCA_DEVINFO_PCI_ADDR_SIZE);
    });
}

doca_error_t doca_devinfo_is_equal_pci_addr(const doca_devinfo* devinfo, const char* pci_addr, uint8_t* is_equal) {
    return api(NON_NULL(devinfo, pci_addr, is_equal),
               [&] { return self(devinfo).node().matches(self(devinfo), pci_addr, *is_equal); });
}

doca_error_t doca_devinfo_get_pci_func_type(const doca_devinfo* devinfo, doca_pci_func_type* type) {
    return api(NON_NULL(devinfo, type), [&] { *type = self(devinfo).identity().type; });
}

doca_error_t doca_devinfo_get_sf_index(const doca_devinfo* devinfo, uint32_t* sf_index) {
    return api(NON_NULL(devinfo, sf_index), [&] { return get_index(self(devinfo), DOCA_PCI_FUNC_TYPE_SF, *sf_index); });
}

doca_error_t doca_devinfo_get_vhca_id(const doca_devinfo* devinfo, uint16_t* vhca_id) {
    return api(NON_NULL(devinfo, vhca_id), [&] { *vhca_id = self(devinfo).identity().vhca_id; });
}

doca_error_t doca_devinfo_get_ibdev_name(const doca_devinfo* devinfo, char* name, uint32_t size) {
    return api(NON_NULL(devinfo, name), [&] { return copy_text(self(devinfo).identity().ibdev_name, name, size); });
}

doca_error_t doca_devinfo_get_iface_name(const doca_devinfo* devinfo, char* name, uint32_t size) {
    return api(NON_NULL(devinfo, name), [&] { return copy_text(self(devinfo).identity().iface_name, name, size); });
}

doca_error_t doca_devinfo_get_mac_addr(const doca_devinfo* devinfo, uint8_t* address, uint32_t size) {
    return api(NON_NULL(devinfo, address), [&] {
        const auto mac = self(devinfo).identity().mac_address();
        return copy_bytes(mac.data(), mac.size(), address, size);
    });
}

doca_error_t doca_devinfo_get_ipv4_addr(const doca_devinfo* devinfo, uint8_t* address, uint32_t size) {
    static constexpr uint8_t kLoopback[DOCA_DEVINFO_IPV4_ADDR_SIZE] = {127, 0, 0, 1};
    return api(NON_NULL(devinfo, address), [&] { return copy_bytes(kLoopback, sizeof(kLoopback), address, size); });
}

doca_error_t doca_devinfo_get_ipv6_addr(const doca_devinfo* devinfo, uint8_t* address, uint32_t size) {
    static constexpr uint8_t kLoopback[DOCA_DEVINFO_IPV6_ADDR_SIZE] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
    return api(NON_NULL(devinfo, address), [&] { return copy_bytes(kLoopback, sizeof(kLoopback), address, size); });
}

doca_error_t doca_devinfo_get_lid(const doca_devinfo* devinfo, uint16_t* lid) {
    return api(NON_NULL(devinfo, lid), [&] { *lid = 0; });
}

doca_error_t doca_devinfo_get_active_rate(const doca_devinfo* devinfo, uint64_t* rate) {
    return api(NON_NULL(devinfo, rate), [&] { *rate = self(devinfo)[Cap::kRateGbps] * 1'000'000'000; });
}

doca_error_t doca_devinfo_rep_cap_is_filter_all_supported(const doca_devinfo* devinfo, uint8_t* supported) {
    return api(NON_NULL(devinfo, supported), [&] { *supported = self(devinfo).has_representors(); });
}

doca_error_t doca_devinfo_rep_cap_is_filter_net_supported(const doca_devinfo* devinfo, uint8_t* supported) {
    return api(NON_NULL(devinfo, supported), [&] { *supported = self(devinfo).has_representors(); });
}

doca_error_t doca_devinfo_rep_cap_is_filter_emulated_supported(const doca_devinfo* devinfo, uint8_t* supported) {
    return api(NON_NULL(devinfo, supported), [&] { *supported = 0; });
}

doca_error_t doca_devinfo_rep_create_list(doca_dev* dev, int filter, doca_devinfo_rep*** list, uint32_t* count) {
    return api(NON_NULL(dev, list, count), [&] {
        const Device& device = self(dev);
        SOFTDPU_TRY(device.check_open());
        if (filter == DOCA_DEVINFO_REP_FILTER_EMULATED) return unsupported("emulated devices");
        if (filter != DOCA_DEVINFO_REP_FILTER_ALL && filter != DOCA_DEVINFO_REP_FILTER_NET) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the filter is {}; use DOCA_DEVINFO_REP_FILTER_ALL or _NET", filter);
        }
        SOFTDPU_TRY(device.require(Cap::kRepresentors));
        if (!device.has_representors()) {
            return fail(DOCA_ERROR_NOT_SUPPORTED, "{} has no representors; only the DPU side's physical functions have",
                        device.identity().ibdev_name);
        }
        const std::vector<Representor*> found = device.node().representors_of(device);
        *list = new doca_devinfo_rep*[found.size()];
        *count = 0;
        for (Representor* representor : found) (*list)[(*count)++] = representor;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_devinfo_rep_destroy_list(doca_devinfo_rep** list) {
    return api(NON_NULL(list), [&] { delete[] list; });
}

doca_error_t doca_dev_rep_open(doca_devinfo_rep* devinfo, doca_dev_rep** rep) {
    return api(NON_NULL(devinfo, rep), [&] {
        self(devinfo).open();
        *rep = &self(devinfo);
    });
}

doca_error_t doca_dev_rep_close(doca_dev_rep* rep) {
    return api(NON_NULL(rep), [&] { return self(rep).close(); });
}

doca_devinfo_rep* doca_dev_rep_as_devinfo(doca_dev_rep* rep) {
    return api_value(NON_NULL(rep), [&] { return &self(rep); });
}

doca_error_t doca_devinfo_rep_get_pci_addr_str(const doca_devinfo_rep* devinfo, char* pci_addr) {
    return api(NON_NULL(devinfo, pci_addr), [&] {
        return copy_text(self(devinfo).identity().address.text(), pci_addr, DOCA_DEVINFO_REP_PCI_ADDR_SIZE);
    });
}

doca_error_t doca_devinfo_rep_is_equal_pci_addr(const doca_devinfo_rep* devinfo, const char* pci_addr,
                                                uint8_t* is_equal) {
    return api(NON_NULL(devinfo, pci_addr, is_equal),
               [&] { return self(devinfo).node().matches(self(devinfo), pci_addr, *is_equal); });
}

doca_error_t doca_devinfo_rep_get_pci_func_type(const doca_devinfo_rep* devinfo, doca_pci_func_type* type) {
    return api(NON_NULL(devinfo, type), [&] { *type = self(devinfo).identity().type; });
}

doca_error_t doca_devinfo_rep_get_vhca_id(const doca_devinfo_rep* devinfo, uint16_t* vhca_id) {
    return api(NON_NULL(devinfo, vhca_id), [&] { *vhca_id = self(devinfo).identity().vhca_id; });
}

doca_error_t doca_devinfo_rep_get_iface_name(const doca_devinfo_rep* devinfo, char* name, uint32_t size) {
    return api(NON_NULL(devinfo, name), [&] { return copy_text(self(devinfo).identity().iface_name, name, size); });
}

doca_error_t doca_devinfo_rep_get_vuid(const doca_devinfo_rep* devinfo, char* vuid, uint32_t size) {
    return api(NON_NULL(devinfo, vuid), [&] { return copy_text(self(devinfo).vuid(), vuid, size); });
}

doca_error_t doca_devinfo_rep_get_host_index(const doca_devinfo_rep* devinfo, uint32_t* index) {
    return api(NON_NULL(devinfo, index), [&] { *index = self(devinfo).identity().side == Side::kHost ? 1 : 0; });
}

doca_error_t doca_devinfo_rep_get_pf_index(const doca_devinfo_rep* devinfo, uint32_t* index) {
    return api(NON_NULL(devinfo, index), [&] { *index = self(devinfo).identity().port; });
}

doca_error_t doca_devinfo_rep_get_vf_index(const doca_devinfo_rep* devinfo, uint32_t* index) {
    return api(NON_NULL(devinfo, index), [&] { return get_index(self(devinfo), DOCA_PCI_FUNC_TYPE_VF, *index); });
}

doca_error_t doca_devinfo_rep_get_sf_index(const doca_devinfo_rep* devinfo, uint32_t* index) {
    return api(NON_NULL(devinfo, index), [&] { return get_index(self(devinfo), DOCA_PCI_FUNC_TYPE_SF, *index); });
}

doca_error_t doca_devinfo_rep_get_is_hotplug(const doca_devinfo_rep* devinfo, uint8_t* is_hotplug) {
    return api(NON_NULL(devinfo, is_hotplug), [&] { *is_hotplug = 0; });
}

doca_error_t doca_devinfo_cap_is_hotplug_manager_supported(const doca_devinfo* devinfo, uint8_t* supported) {
    return api(NON_NULL(devinfo, supported), [&] { *supported = 0; });
}

doca_error_t doca_devinfo_cap_is_notification_moderation_supported(const doca_devinfo* devinfo, uint8_t* supported) {
    return api(NON_NULL(devinfo, supported), [&] { *supported = 0; });
}

doca_error_t doca_devinfo_cap_is_accelerate_resource_reclaim_supported(const doca_devinfo* devinfo,
                                                                       uint8_t* supported) {
    return api(NON_NULL(devinfo, supported), [&] { *supported = 0; });
}

doca_error_t doca_dev_accelerate_resource_reclaim(doca_dev* dev) {
    return api(NON_NULL(dev), [] { return unsupported("accelerated resource reclaim"); });
}
