// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/port_table.hpp"

#include <rte_ethdev.h>

#include <algorithm>

#include "libs/dpdk_bridge/driver/operations.hpp"
#include "libs/dpdk_bridge/driver/probe.hpp"
#include "libs/dpdk_bridge/driver/queue_context.hpp"
#include "libs/dpdk_bridge/eal/arguments.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/node.hpp"

namespace softdpu::dpdk {
namespace {

/// The DPDK port id, unless the port was never probed or has been closed.
std::optional<uint16_t> live_id(const Device& device, const Representor* representor) {
    uint16_t id = 0;
    if (rte_eth_dev_get_port_by_name(ethdev_name(device, representor).c_str(), &id) != 0) return std::nullopt;
    return id;
}

const PciIdentity& identity_of(const Device& device, const Representor* representor) {
    return representor != nullptr ? representor->identity() : device.identity();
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
    std::vector<Representor*> wanted;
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
    if (origin_ && origin_->inherited()) return fail_inherited();
    const std::optional<uint16_t> existing = live_id(device, nullptr);
    const bool claims = existing && ports_.contains(*existing) && ports_.at(*existing).is_unclaimed;
    if (!claims) wanted.insert(wanted.begin(), nullptr);
    for (size_t i = 0; i < wanted.size(); ++i) {
        const Status status = plug({&device, wanted[i]}, devargs);
        if (status == DOCA_SUCCESS) continue;
        for (const Representor* plugged : std::span(wanted).first(i)) {
            if (const auto id = live_id(device, plugged)) ports_.erase(*id);
            rte_vdev_uninit(vdev_name(identity_of(device, plugged)).c_str());
        }
        return status;
    }
    if (claims) ports_[*existing] = {&device};
    return DOCA_SUCCESS;
}

Status PortTable::plug(const ProbedPort& port, const char* devargs) {
    const PciIdentity& identity = identity_of(*port.device, port.representor);
    if (const auto id = live_id(*port.device, port.representor))
        return fail(DOCA_ERROR_ALREADY_EXIST, "{} is already DPDK port {}", identity.iface_name, *id);
    const std::string name = vdev_name(identity);
    rte_vdev_uninit(name.c_str());  // Closing a port leaves its device on the bus.
    plugging_ = port;
    plug_status_ = DOCA_SUCCESS;
    const int error = rte_vdev_init(name.c_str(), devargs != nullptr ? devargs : "");
    plugging_.reset();
    if (error == 0 || plug_status_ != DOCA_SUCCESS) return plug_status_;
    return fail(DOCA_ERROR_DRIVER, "DPDK's vdev bus refuses the device {}: {}", name, errno_text(std::abs(error)));
}

Status PortTable::on_bus_probe(rte_vdev_device& vdev) {
    const MutexLock lock(mutex_);
    ProbedPort port = plugging_.value_or(ProbedPort{.is_unclaimed = true});
    if (port.device == nullptr) {
        const std::string_view name = rte_vdev_device_name(&vdev);
        std::deque<Device>& all = Node::current_or_throw().devices();
        const auto found =
            std::ranges::find(all, name, [](const Device& device) { return vdev_name(device.identity()); });
        if (found == all.end())
            return fail(DOCA_ERROR_NOT_FOUND, "there is no device {}; name one with -a", quote(name));
        port.device = &*found;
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
