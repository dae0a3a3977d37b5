// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/driver/probe.hpp"

#include <rte_malloc.h>

#include <algorithm>

#include "libs/dpdk_bridge/driver/operations.hpp"
#include "libs/dpdk_bridge/driver/port.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::dpdk {
namespace {

/// `mtu` stands for what `ip link` sets on a card. Other arguments tune a card's driver, and change nothing.
Status read_devargs(std::string_view devargs, uint16_t& mtu) {
    for (const std::string& item : split(devargs, ",")) {
        if (!item.starts_with("mtu=")) continue;
        const auto value = parse_unsigned(item.substr(4));
        if (!value || *value < RTE_ETHER_MIN_MTU || *value > DpdkPort::kMaxMtu) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the device has {}; an MTU is from {} to {}", quote(item),
                        RTE_ETHER_MIN_MTU, DpdkPort::kMaxMtu);
        }
        mtu = static_cast<uint16_t>(*value);
    }
    return DOCA_SUCCESS;
}

}  // namespace

std::string ethdev_name(const Device& device, const Representor* representor) {
    const PciIdentity& own = device.identity();
    if (own.type == DOCA_PCI_FUNC_TYPE_SF) return fmt::format("mlx5_core.sf.{}", own.index);
    if (representor == nullptr) return own.address.text();
    return fmt::format("{}_representor_{}", own.address.text(), representor->identity().iface_name);
}

const PciFunction& function_of(const Device& device, const Representor* representor) {
    if (representor != nullptr) return *representor;
    return device;
}

Status create_ethdev(rte_vdev_device& vdev, Device& device, const Representor* representor,
                     const std::function<void(uint16_t id)>& on_made) {
    uint16_t mtu = RTE_ETHER_MTU;
    SOFTDPU_TRY(read_devargs(rte_vdev_device_args(&vdev), mtu));
    const std::string name = ethdev_name(device, representor);
    std::unique_ptr<rte_eth_dev, decltype(&rte_eth_dev_release_port)> ethdev(rte_eth_dev_allocate(name.c_str()),
                                                                             rte_eth_dev_release_port);
    if (!ethdev)
        return fail(DOCA_ERROR_DRIVER, "DPDK cannot add the port {}; it has at most {}", name, RTE_MAX_ETHPORTS);
    rte_eth_dev_data& data = *ethdev->data;
    data.mac_addrs =
        static_cast<rte_ether_addr*>(rte_calloc(nullptr, DpdkPort::kMacAddresses, sizeof(rte_ether_addr), 0));
    if (data.mac_addrs == nullptr) return fail(DOCA_ERROR_NO_MEMORY, "EAL's memory is full; raise its -m");
    const PciFunction& function = function_of(device, representor);
    std::ranges::copy(function.identity().mac_address(), data.mac_addrs[0].addr_bytes);
    data.mtu = mtu;
    data.numa_node = static_cast<int>(rte_socket_id());
    data.dev_flags = RTE_ETH_DEV_INTR_LSC | RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
    if (representor != nullptr) {
        data.dev_flags |= RTE_ETH_DEV_REPRESENTOR;
        data.representor_id = function.identity().vhca_id;
        rte_eth_dev_get_port_by_name(ethdev_name(device, nullptr).c_str(), &data.backer_port_id);
    }

    auto port = std::make_unique<DpdkPort>(*ethdev, function, representor != nullptr);
    SOFTDPU_TRY(update(port->steering.filter, [&](MacFilter& filter) { filter.addresses[0] = data.mac_addrs[0]; }));
    on_made(data.port_id);
    ethdev->process_private = port.release();
    ethdev->device = &vdev.device;
    ethdev->dev_ops = &ethdev_operations();
    set_burst_functions(*ethdev);
    rte_eth_dev_probing_finish(ethdev.release());
    return DOCA_SUCCESS;
}

Status remove_ethdev(rte_vdev_device& vdev) {
    for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; ++id) {
        const rte_eth_dev& ethdev = rte_eth_devices[id];
        // A forked child leaves the port to its parent.
        if (ethdev.device != &vdev.device || DpdkPort::of(ethdev).context.origin.inherited()) continue;
        if ((ethdev.data->dev_started != 0 && rte_eth_dev_stop(id) != 0) || rte_eth_dev_close(id) != 0)
            return fail(DOCA_ERROR_DRIVER, "DPDK cannot close port {}", id);
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::dpdk
