// SPDX-License-Identifier: Apache-2.0
#include "tools/flow_dpa_perf/devices.hpp"

#include <span>

#include "runtime/base/owned.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/device.hpp"

namespace softdpu::dpa_perf {
namespace {

struct DeviceNames {
    explicit DeviceNames(const doca_devinfo* info) {
        check(doca_devinfo_get_pci_addr_str(info, address));
        check(doca_devinfo_get_ibdev_name(info, ibdev, sizeof ibdev));
        doca_pci_func_type type{};
        check(doca_devinfo_get_pci_func_type(info, &type));
        if (type != DOCA_PCI_FUNC_TYPE_SF) return;
        uint32_t index = 0;
        check(doca_devinfo_get_sf_index(info, &index));
        aux = fmt::format("aux/{}", index);
    }

    /// Whether `name` names this device. A sub-function shares its parent's PCI address, which names only the parent.
    bool matches(const std::string& name) const {
        return name == ibdev || (aux.empty() ? name == address || "0000:" + name == address : name == aux);
    }

    char address[DOCA_DEVINFO_PCI_ADDR_SIZE]{};
    char ibdev[DOCA_DEVINFO_IBDEV_NAME_SIZE]{};
    std::string aux;  ///< Empty unless the device is a sub-function.
};

doca_flow_port* start_port(uint16_t id, doca_dev* dev) {
    doca_flow_port_cfg* cfg = nullptr;
    check(doca_flow_port_cfg_create(&cfg));
    const Owned<doca_flow_port_cfg, doca_flow_port_cfg_destroy> owner(cfg);
    check(doca_flow_port_cfg_set_port_id(cfg, id));
    check(doca_flow_port_cfg_set_dev(cfg, dev));
    doca_flow_port* port = nullptr;
    check(doca_flow_port_start(cfg, &port));
    check(doca_flow_port_update_default_miss(port, DOCA_FLOW_PORT_DEFAULT_MISS_DROP, false));
    return port;
}

}  // namespace

OpenDevice Devices::open(const char* flag, const std::optional<std::string>& name) {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    if (doca_devinfo_create_list(&list, &count) != DOCA_SUCCESS) throw Error(kBadInput, "the devices cannot be listed");
    cleanups_.add([list] { std::ignore = doca_devinfo_destroy_list(list); });
    std::string known;
    for (doca_devinfo* info : std::span(list, count)) {
        const DeviceNames names(info);
        if (names.aux.empty()) append_item(known, fmt::format("{} ({})", names.address, names.ibdev));
        if (name && !names.matches(lowercase(trimmed(*name)))) continue;
        if (!names.aux.empty()) {
            throw Error(kBadInput, "{} names {}, a sub-function; it must be a physical or virtual function", flag,
                        names.aux);
        }
        doca_dev* dev = nullptr;
        check(doca_dev_open(info, &dev));
        cleanups_.add([dev] { std::ignore = doca_dev_close(dev); });
        return {dev, names.address, names.ibdev};
    }
    throw Error(kBadInput, "{} is {}, an unknown device; use one of {}", flag, quote(name.value_or("")), known);
}

Devices::Devices(const std::optional<std::string>& active_name, const std::optional<std::string>& passive_name) {
    active = open("--active-device", active_name);
    const Profile& card = self(active.dev).profile();
    profile = card.name;
    if (card[Cap::kFlowDpa] == 0)
        throw Error(kBadInput, "the profile {} has no DPA; see SOFTDPU_PROFILE", quote(profile));
    if (passive_name) {
        if (card[Cap::kPorts] < 2) {
            throw Error(kBadInput, "--passive-device needs a second port, and the profile {} has one port",
                        quote(profile));
        }
        passive = open("--passive-device", passive_name);
        if (passive->address == active.address) {
            throw Error(kBadInput, "--passive-device is {}; it must differ from the active device", active.address);
        }
    }
    check(softdpu_dpa_process_create(active.dev, &process));
    cleanups_.add([this] { std::ignore = softdpu_dpa_process_destroy(process); });
}

FlowPorts::FlowPorts(const Devices& devices) : process(devices.process), has_passive(devices.passive.has_value()) {
    doca_flow_cfg* cfg = nullptr;
    check(doca_flow_cfg_create(&cfg));
    cleanups_.add([cfg] { std::ignore = doca_flow_cfg_destroy(cfg); });
    check(doca_flow_cfg_set_mode_args(cfg, "vnf,hws"));
    check(doca_flow_cfg_set_pipe_queues(cfg, 1));
    check(doca_flow_init(cfg));
    cleanups_.add(doca_flow_destroy);
    out = active = start_port(0, devices.active.dev);
    if (!has_passive) return;
    out = start_port(1, devices.passive->dev);
    check(doca_flow_port_pair(active, out));
}

}  // namespace softdpu::dpa_perf
