// SPDX-License-Identifier: Apache-2.0
#include "runtime/device/topology.hpp"

#include <algorithm>

namespace softdpu {
namespace {

constexpr uint8_t kCardPorts = 2;
constexpr uint8_t kDpuBus = 0x03;
constexpr uint8_t kHostBus = 0xb1;
/// NVIDIA's Flow samples also name the same two ports on these.
constexpr uint8_t kOtherBuses[] = {0x08, 0x82};

PciIdentity on_bus(uint8_t bus, uint32_t number, uint8_t port, uint32_t vhca_id, std::string iface_name) {
    const PciAddress address{0, bus, static_cast<uint8_t>(number / 8), static_cast<uint8_t>(number % 8)};
    return {.side = bus == kDpuBus ? Side::kDpu : Side::kHost,
            .address = address,
            .port = port,
            .vhca_id = static_cast<uint16_t>(vhca_id),
            .iface_name = std::move(iface_name),
            .name = "pci/" + address.text()};
}

/// The ids below this are those of the physical functions and of each port's first sub-function.
uint32_t first_vhca_id(const Profile& profile, uint8_t port) {
    return static_cast<uint32_t>(16 + port * (profile[Cap::kVfs] + profile[Cap::kSfs]));
}

PciIdentity uplink(uint8_t port) { return on_bus(kDpuBus, port, port, 2 + port, fmt::format("p{}", port)); }

PciIdentity host_function(uint8_t port) {
    PciIdentity made = on_bus(kHostBus, port, port, port, fmt::format("enp177s0f{0}np{0}", port));
    made.link = fmt::format("pf{}hpf", port);
    return made;
}

PciIdentity virtual_function(const Profile& profile, uint8_t port, uint32_t index) {
    const auto number = static_cast<uint32_t>(kCardPorts + port * profile[Cap::kVfs] + index);
    PciIdentity made = on_bus(kHostBus, number, port, first_vhca_id(profile, port) + index,
                              fmt::format("enp177s0f{}v{}", port, index));
    made.type = DOCA_PCI_FUNC_TYPE_VF;
    made.index = index;
    made.link = fmt::format("pf{}vf{}", port, index);
    return made;
}

/// Linux numbers auxiliary devices in the order of their making, which NVIDIA's guides do for both ports in turn.
PciIdentity sub_function(const Profile& profile, uint8_t port, uint32_t number) {
    const auto vhca_id =
        static_cast<uint32_t>(number == 0 ? 4 + port : first_vhca_id(profile, port) + profile[Cap::kVfs] + number);
    PciIdentity made = on_bus(kDpuBus, port, port, vhca_id, fmt::format("enp3s0f{}s{}", port, number));
    made.type = DOCA_PCI_FUNC_TYPE_SF;
    made.index = 2 + number * kCardPorts + port;
    made.name = fmt::format("aux/{}", made.index);
    made.link = fmt::format("pf{}sf{}", port, number);
    return made;
}

}  // namespace

// A sub-function has its parent's address, and comes after it so that a search by address finds the parent. Programs
// know the first six devices by their places, so the counts add theirs behind those.
std::vector<PciIdentity> devices_of_card(const Profile& profile, Side side) {
    std::vector<PciIdentity> all{uplink(0), uplink(1)};
    const auto add_sub_functions = [&](uint32_t number) {
        all.insert(all.end(), {sub_function(profile, 0, number), sub_function(profile, 1, number)});
    };
    if (profile[Cap::kSfs] > 0) add_sub_functions(0);
    all.insert(all.end(), {host_function(0), host_function(1)});
    for (uint32_t number = 1; number < profile[Cap::kSfs]; ++number) add_sub_functions(number);
    for (uint8_t port = 0; port < kCardPorts; ++port) {
        for (uint32_t index = 0; index < profile[Cap::kVfs]; ++index)
            all.push_back(virtual_function(profile, port, index));
    }
    std::erase_if(all, [&](const PciIdentity& device) { return side != Side::kAny && device.side != side; });
    for (size_t place = 0; place < all.size(); ++place) {
        all[place].ibdev_name = fmt::format("mlx5_{}", place);
        if (profile[Cap::kRepresentors] == 0) all[place].link.clear();
    }
    return all;
}

std::vector<PciIdentity> representors_of_port(const Profile& profile, uint8_t port) {
    std::vector<PciIdentity> all{host_function(port)};
    for (uint32_t index = 0; index < profile[Cap::kVfs]; ++index) all.push_back(virtual_function(profile, port, index));
    for (uint32_t number = 0; number < profile[Cap::kSfs]; ++number)
        all.emplace_back(sub_function(profile, port, number)).index = number;
    for (PciIdentity& representor : all) representor.name = representor.iface_name = representor.link;
    return all;
}

std::optional<PciAddress> parse_card_address(std::string_view text) {
    std::optional<PciAddress> address = PciAddress::parse(text);
    if (address && std::ranges::count(kOtherBuses, address->bus) != 0) address->bus = kDpuBus;
    return address;
}

}  // namespace softdpu
