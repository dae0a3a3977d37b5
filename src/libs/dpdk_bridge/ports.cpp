// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/ports.hpp"

#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_lcore.h>

#include <algorithm>

#include "runtime/device/node.hpp"

namespace softdpu::dpdk {
namespace {

/// DPDK picks a virtual device's driver by the prefix of its name.
std::string vdev_name(const Device& device, const Representor* representor) {
    return fmt::format("net_null_{}",
                       (representor != nullptr ? representor->identity() : device.identity()).iface_name);
}

/// The DPDK port id, unless the port was never probed or has been closed.
std::optional<uint16_t> live_id(const std::string& name) {
    uint16_t id = 0;
    if (rte_eth_dev_get_port_by_name(name.c_str(), &id) != 0) return std::nullopt;
    return id;
}

}  // namespace

DpdkPorts& DpdkPorts::instance() {
    const MutexLock lock(mutex_);
    static auto& ports = *new DpdkPorts;
    return ports;
}

Status DpdkPorts::probe(Device& device, std::span<doca_dev_rep* const> representors) {
    SOFTDPU_TRY(device.check_open());
    std::vector<Representor*> wanted{nullptr};
    const std::vector<Representor*> own = device.node().representors_of(device);
    for (size_t i = 0; i < representors.size(); ++i) {
        Representor* representor = self_or_null(representors[i]);
        if (std::ranges::find(own, representor) == own.end()) {
            return fail(DOCA_ERROR_INVALID_VALUE, "representor {} is not one of the device {}", i,
                        device.identity().iface_name);
        }
        SOFTDPU_TRY(representor->check_open());
        wanted.push_back(representor);
    }
    if (rte_lcore_count() == 0) return fail(DOCA_ERROR_BAD_STATE, "EAL is not running; call rte_eal_init first");

    const MutexLock lock(mutex_);
    if (!origin_) origin_.emplace();
    if (origin_->inherited()) return fail_inherited();
    softdpu_flow_set_port_watcher(on_flow_port);
    for (size_t i = 0; i < wanted.size(); ++i) {
        const Status status = plug(device, wanted[i]);
        if (status == DOCA_SUCCESS) continue;
        for (const Representor* plugged : std::span(wanted).first(i)) {
            const std::string name = vdev_name(device, plugged);
            if (const auto id = live_id(name)) ports_.at(*id).device = nullptr;
            rte_eal_hotplug_remove("vdev", name.c_str());
        }
        return status;
    }
    return DOCA_SUCCESS;
}

Status DpdkPorts::plug(Device& device, Representor* representor) {
    const std::string name = vdev_name(device, representor);
    const PciIdentity& identity = representor != nullptr ? representor->identity() : device.identity();
    if (const auto id = live_id(name)) {
        return fail(DOCA_ERROR_ALREADY_EXIST, "{} is already DPDK port {}", identity.iface_name, *id);
    }
    // Closing a port leaves its device on the bus.
    if (!plugged_.insert(name).second) rte_eal_hotplug_remove("vdev", name.c_str());

    const int error = rte_eal_hotplug_add("vdev", name.c_str(), "no-rx=1");
    const auto id = live_id(name);
    rte_eth_dev_info info{};
    if (error != 0 || !id || rte_eth_dev_info_get(*id, &info) != 0) {
        return fail(DOCA_ERROR_DRIVER, "DPDK cannot make the port {}, which needs its net_null driver: {}", name,
                    rte_strerror(-error));
    }
    rte_ether_addr address{};
    std::ranges::copy(identity.mac_address(), address.addr_bytes);
    rte_eth_dev_default_mac_addr_set(*id, &address);
    // Only DPDK's driver API can set this flag, and Debian does not ship that header.
    if (representor != nullptr) *const_cast<uint32_t*>(info.dev_flags) |= RTE_ETH_DEV_REPRESENTOR;

    ProbedPort& port = ports_.try_emplace(*id, *id).first->second;
    port.device = &device;
    port.representor = representor;
    return DOCA_SUCCESS;
}

Status DpdkPorts::find(uint16_t id, ProbedPort*& port) {
    const auto found = ports_.find(id);
    if (found == ports_.end() || found->second.device == nullptr) {
        return fail(DOCA_ERROR_NOT_FOUND, "DPDK port {} was not made by doca_dpdk_port_probe", id);
    }
    port = &found->second;
    return DOCA_SUCCESS;
}

Status DpdkPorts::device_of(uint16_t id, doca_dev*& device) {
    const MutexLock lock(mutex_);
    ProbedPort* port = nullptr;
    SOFTDPU_TRY(find(id, port));
    device = port->device;
    return DOCA_SUCCESS;
}

Status DpdkPorts::first_id_of(const Device& device, uint16_t& id) {
    const MutexLock lock(mutex_);
    for (const auto& [number, port] : ports_) {
        if (port.device != &device || port.representor != nullptr || rte_eth_dev_is_valid_port(number) == 0) continue;
        id = number;
        return DOCA_SUCCESS;
    }
    return fail(DOCA_ERROR_NOT_FOUND, "the device {} has no DPDK port", device.identity().iface_name);
}

Status DpdkPorts::open_representor(uint16_t id, const Device& device, doca_dev_rep*& representor) {
    const MutexLock lock(mutex_);
    ProbedPort* port = nullptr;
    SOFTDPU_TRY(find(id, port));
    if (port->device != &device || port->representor == nullptr) {
        return fail(DOCA_ERROR_NOT_FOUND, "DPDK port {} is not a representor of the device {}", id,
                    device.identity().iface_name);
    }
    port->representor->open();
    representor = port->representor;
    return DOCA_SUCCESS;
}

Status DpdkPorts::on_flow_port(doca_flow_port* flow, doca_dev* dev, bool started) {
    DpdkPorts& all = instance();
    const MutexLock lock(mutex_);
    for (auto& [id, port] : all.ports_) {
        if (!started) {
            if (port.bridge.is_attached_to(flow)) port.bridge.detach();
        } else if (dev != nullptr && port.device == dev && port.representor == nullptr &&
                   rte_eth_dev_is_valid_port(id) != 0) {
            return port.bridge.attach(flow);
        }
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::dpdk
