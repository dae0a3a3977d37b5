// SPDX-License-Identifier: Apache-2.0
// Every way in which users spell devices and representors, to DOCA, to DPDK and to softdpu. Letter case is ignored.
// Mistakes throw Error: NOT_FOUND, which lists what there is, or INVALID_VALUE for a malformed range.
#pragma once

#include "runtime/device/node.hpp"

namespace softdpu {

/// By "03:00.0", "pci/0000:03:00.0", "pci:03:00.0", "aux/2", "auxiliary:mlx5_core.sf.2", "mlx5_core.sf.2", or the name
/// of its InfiniBand device or its interface. Null if there is none.
Device* find_device(Node& node, std::string_view name);
/// The devices' names, for a message.
std::string device_names(Node& node);

/// What an argument such as "pci/03:00.0,pf0vf[0-1],dv_flow_en=2" names. Nothing is opened.
struct DeviceSelection {
    /// The argument is a device and its devargs. Representors stand for themselves and their parent, as in "pf1vf0".
    static DeviceSelection parse(Node& node, std::string_view text);
    /// As `parse`, but a bare device stands for its representor, if the node shows one.
    static DeviceSelection parse_representors(Node& node, std::string_view text);
    /// Representors are named in any field without "=", or behind "representor=", as in "pf0vf[0-2,5]", "vf[0,1]",
    /// "[0-1]", "sf2", "c0pf0vf-1" or "[pf0vf0,pf0sf1]". A range needs only one member that exists.
    static DeviceSelection parse_devargs(Device& device, std::string_view devargs);

    /// The representors in the order in which DPDK's mlx5 makes their ports: the other port, the host's physical
    /// function, and the rest by number.
    std::vector<Representor*> in_probe_order() const;

    Device* device = nullptr;
    std::vector<Representor*> representors{};
    /// The fields that name neither.
    std::string devargs{};
};

}  // namespace softdpu
