// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/port_table.hpp"

#include <rte_ethdev.h>

#include <algorithm>

#include "libs/dpdk_bridge/driver/operations.hpp"
#include "libs/dpdk_bridge/driver/probe.hpp"
#include "libs/dpdk_bridge/driver/queue_context.hpp"
#include "libs/dpdk_bridge/eal/arguments.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/device_name.hpp"

namespace softdpu::dpdk {
namespace {

/// The DPDK port id, unless the port was never probed or has been closed.
std::optional<uint16_t> live_id(const Device& device, const Representor* representor) {
    uint16_t id = 0;
    if (rte_eth_dev_get_port_by_name(ethdev_name(device, representor).c_str(), &id) != 0) return std::nullopt;
    return id;
}

[[gnu::constructor]] void register_driver() {
    static rte_vdev_driver driver{};
    driver.driver.name = kDriverName;
    driver.probe = [](rte_vdev_device* vdev) {
        const char* call = current_call != nullptr ? current_call : "rte_eal_init";
        return as_errno(api({call, "", 0}, [&] { return PortTable::instance().on_bus_probe(*vdev); }));
    };
    driver.remove = [](rte_vdev_device* vdev) {
        return as_errno(api({"rte_dev_remove", "", 0}, [&] { return remove_ethdev(*vdev); }));
    };
    rte_vdev_register(&driver);
}

}  // namespace

PortTable& PortTable::instance() {
    const MutexLock lock(mutex_);
    static auto& table = *new PortTable;
    return table;
}

Status PortTable::probe(Device& device, const char* devargs, std::span<doca_dev_rep* const> representors) {
    SOFTDPU_TRY(device.check_open());
    const DeviceSelection named = DeviceSelection::parse_devargs(device, devargs != nullptr ? devargs : "");
    std::vector<Representor*> wanted = named.in_probe_order();
    wanted.insert(wanted.begin(), nullptr);
    for (size_t i = 0; i < representors.size(); ++i) {
        Representor* representor = self_or_null(representors[i]);
        if (representor == nullptr || &representor->parent != &device) {
            return fail(DOCA_ERROR_INVALID_VALUE, "representor {} is not one of the device {}", i,
                        device.identity().iface_name);
        }
        SOFTDPU_TRY(representor->check_open());
        if (std::ranges::count(named.representors, representor) == 0) wanted.push_back(representor);
    }
    if (rte_lcore_count() == 0) return fail(DOCA_ERROR_BAD_STATE, "EAL is not running; call rte_eal_init first");

    const MutexLock lock(mutex_);
    if (origin_ && origin_->inherited()) return fail_inherited();
    std::vector<uint16_t> made_by_eal;
    std::erase_if(wanted, [&](const Representor* representor) SOFTDPU_REQUIRES(mutex_) {
        const std::optional<uint16_t> id = live_id(device, representor);
        if (!id || !ports_.contains(*id) || !ports_.at(*id).is_unclaimed) return false;
        made_by_eal.push_back(*id);
        return true;
    });
    for (size_t i = 0; i < wanted.size(); ++i) {
        const Status status = plug({&device, wanted[i]}, named.devargs);
        if (status == DOCA_SUCCESS) continue;
        for (const Representor* plugged : std::span(wanted).first(i)) {
            if (const auto id = live_id(device, plugged)) ports_.erase(*id);
            rte_vdev_uninit(vdev_name(device, plugged).c_str());
        }
        return status;
    }
    for (const uint16_t id : made_by_eal) ports_[id].is_unclaimed = false;
    return DOCA_SUCCESS;
}

Status PortTable::plug(const ProbedPort& port, const std::string& devargs) {
    const PciIdentity& identity = function_of(*port.device, port.representor).identity();
    if (const auto id = live_id(*port.device, port.representor))
        return fail(DOCA_ERROR_ALREADY_EXIST, "{} is already DPDK port {}", identity.iface_name, *id);
    const std::string name = vdev_name(*port.device, port.representor);
    rte_vdev_uninit(name.c_str());  // Closing a port leaves its device on the bus.
    plugging_ = port;
    plug_status_ = DOCA_SUCCESS;
    const int error = rte_vdev_init(name.c_str(), devargs.c_str());
    plugging_.reset();
    if (error == 0 || plug_status_ != DOCA_SUCCESS) return plug_status_;
    return fail(DOCA_ERROR_DRIVER, "DPDK's vdev bus refuses the device {}: {}", name, errno_text(std::abs(error)));
}

Status PortTable::on_bus_probe(rte_vdev_device& vdev) {
    const MutexLock lock(mutex_);
    ProbedPort port = plugging_.value_or(ProbedPort{.is_unclaimed = true});
    if (port.device == nullptr) {
        const std::string_view name = rte_vdev_device_name(&vdev);
        Node& node = Node::current_or_throw();
        for (Device& device : node.devices()) {
            if (vdev_name(device, nullptr) == name) port.device = &device;
        }
        for (Representor& representor : node.representors()) {
            if (vdev_name(representor.parent, &representor) == name) port = {&representor.parent, &representor, true};
        }
        if (port.device == nullptr)
            return fail(DOCA_ERROR_NOT_FOUND, "there is no device {}; name one with -a", quote(name));
    }
    if (!origin_) origin_.emplace();
    plug_status_ = create_ethdev(vdev, *port.device, port.representor,
                                 [&](uint16_t id) SOFTDPU_REQUIRES(mutex_) { ports_[id] = port; });
    return plug_status_;
}

Status PortTable::find(uint16_t id, ProbedPort*& port) {
    const auto found = ports_.find(id);
    if (found == ports_.end())
        return fail(DOCA_ERROR_NOT_FOUND, "DPDK port {} was made by neither doca_dpdk_port_probe nor EAL's -a", id);
    port = &found->second;
    return DOCA_SUCCESS;
}

Status PortTable::device_of(uint16_t id, doca_dev*& device) {
    const MutexLock lock(mutex_);
    ProbedPort* port = nullptr;
    SOFTDPU_TRY(find(id, port));
    if (std::exchange(port->is_unclaimed, false)) port->device->open();
    device = port->device;
    return DOCA_SUCCESS;
}

Status PortTable::first_id_of(const Device& device, uint16_t& id) {
    const MutexLock lock(mutex_);
    const std::optional<uint16_t> found = ports_.empty() ? std::nullopt : live_id(device, nullptr);
    if (!found) return fail(DOCA_ERROR_NOT_FOUND, "the device {} has no DPDK port", device.identity().iface_name);
    id = *found;
    return DOCA_SUCCESS;
}

Status PortTable::open_representor(uint16_t id, const Device& device, doca_dev_rep*& representor) {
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

}  // namespace softdpu::dpdk
