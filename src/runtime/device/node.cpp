// SPDX-License-Identifier: Apache-2.0
#include "runtime/device/node.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"

namespace softdpu {
namespace {

constexpr auto kPf = DOCA_PCI_FUNC_TYPE_PF;
constexpr auto kSf = DOCA_PCI_FUNC_TYPE_SF;

constexpr uint8_t kDpuBus = 0x03;
constexpr uint8_t kHostBus = 0xb1;
/// NVIDIA's switch samples name the same two ports on this bus.
constexpr uint8_t kOtherBus = 0x08;

/// A sub-function has its parent's address, and comes after it so that a search by address finds the parent.
std::vector<PciIdentity> all_devices() {
    return {{Side::kDpu, {0, kDpuBus, 0, 0}, kPf, 0, 2, "mlx5_0", "p0"},
            {Side::kDpu, {0, kDpuBus, 0, 1}, kPf, 0, 3, "mlx5_1", "p1"},
            {Side::kDpu, {0, kDpuBus, 0, 0}, kSf, 2, 4, "mlx5_2", "enp3s0f0s0"},
            {Side::kDpu, {0, kDpuBus, 0, 1}, kSf, 3, 5, "mlx5_3", "enp3s0f1s0"},
            {Side::kHost, {0, kHostBus, 0, 0}, kPf, 0, 0, "mlx5_4", "enp177s0f0np0"},
            {Side::kHost, {0, kHostBus, 0, 1}, kPf, 0, 1, "mlx5_5", "enp177s0f1np1"}};
}

// A host that sees only its own functions numbers them from 0.
constexpr std::string_view kHostIbdevNames[] = {"mlx5_0", "mlx5_1"};

/// The host's physical function comes first, since programs that want it take the first representor.
std::vector<PciIdentity> functions_behind(const Device& device) {
    const uint8_t port = device.identity().address.function;
    const auto vfs = static_cast<uint32_t>(device[Cap::kVfs]);
    const auto sfs = static_cast<uint32_t>(device[Cap::kSfs]);
    auto vhca_id = static_cast<uint16_t>(16 + port * (vfs + sfs));
    std::vector<PciIdentity> all{{Side::kHost, {0, kHostBus, 0, port}, kPf, 0, port, "", fmt::format("pf{}hpf", port)}};
    for (uint32_t index = 0; index < vfs; ++index) {
        const uint32_t number = 2 + port * vfs + index;
        const PciAddress address{0, kHostBus, static_cast<uint8_t>(number / 8), static_cast<uint8_t>(number % 8)};
        all.push_back(
            {Side::kHost, address, DOCA_PCI_FUNC_TYPE_VF, index, vhca_id++, "", fmt::format("pf{}vf{}", port, index)});
    }
    for (uint32_t index = 0; index < sfs; ++index)
        all.push_back(
            {Side::kDpu, device.identity().address, kSf, index, vhca_id++, "", fmt::format("pf{}sf{}", port, index)});
    return all;
}

std::optional<PciAddress> parse_address(std::string_view text) {
    std::optional<PciAddress> address = PciAddress::parse(text);
    if (address && address->bus == kOtherBus) address->bus = kDpuBus;
    return address;
}

std::string device_name(const PciIdentity& identity) {
    return identity.type == kSf ? fmt::format("aux/{}", identity.index) : "pci/" + identity.address.text();
}

}  // namespace

Status Node::current(Node*& node) {
    std::string side_name;
    std::string source;
    Profile profile;
    SOFTDPU_TRY(settings::check_all());
    SOFTDPU_TRY(settings::kSide.read(side_name));
    SOFTDPU_TRY(settings::kProfile.read(source));
    SOFTDPU_TRY(Profile::load(source, profile));
    const auto sides = settings::kSide.choices;
    const auto side = static_cast<Side>(std::ranges::find(sides, side_name) - sides.begin());

    static constinit ProcessMutex mutex;
    const MutexLock lock(mutex);
    static auto& nodes = *new std::deque<Node>;
    const auto found =
        std::ranges::find_if(nodes, [&](const Node& n) { return n.side_ == side && n.profile_ == profile; });
    node = found != nodes.end() ? &*found : &nodes.emplace_back(side, std::move(profile));
    return DOCA_SUCCESS;
}

Node& Node::current_or_throw() {
    Node* node = nullptr;
    if (const Status status = current(node); status != DOCA_SUCCESS) throw Error(status, "cannot list the devices");
    return *node;
}

Node::Node(Side side, Profile profile) : side_(side), profile_(std::move(profile)) {
    for (PciIdentity identity : all_devices()) {
        if (side != Side::kAny && side != identity.side) continue;
        if (side == Side::kHost) identity.ibdev_name = kHostIbdevNames[identity.address.function];
        devices_.emplace_back(*this, identity, profile_);
    }
    for (Device& device : devices_) {
        if (!device.has_representors()) continue;
        for (const PciIdentity& identity : functions_behind(device)) representors_.emplace_back(device, identity);
    }
}

std::vector<Representor*> Node::representors_of(const Device& device) {
    std::vector<Representor*> found;
    for (Representor& representor : representors_) {
        if (&representor.parent == &device) found.push_back(&representor);
    }
    return found;
}

Device* Node::find_device(std::string_view name) {
    const auto address = parse_address(name.starts_with("pci/") ? name.substr(4) : name);
    for (Device& device : devices_) {
        const PciIdentity& identity = device.identity();
        if (identity.type == kSf ? name == device_name(identity) : address == identity.address) return &device;
    }
    return nullptr;
}

std::string Node::device_names() const {
    std::string names;
    for (const Device& device : devices_) append_item(names, device_name(device.identity()));
    return names;
}

template <class T>
Status Node::match(const T& function, const std::deque<T>& all, std::string_view kind, std::string_view text,
                   uint8_t& equal) {
    const auto address = parse_address(text);
    if (address) equal = address == function.identity().address;
    const auto has_address = [&](const T& other) { return address == other.identity().address; };
    if (!std::ranges::any_of(all, has_address) && is_first_warning(std::string(kind) + quote(text))) {
        std::string known;
        for (const T& other : all) {
            if (other.identity().type == kPf) append_item(known, other.identity().address.text());
        }
        if (!address)
            return fail(DOCA_ERROR_INVALID_VALUE, "{} is not a PCI address; the {}s are {}", quote(text), kind, known);
        warn("no {} has the address {}; with SOFTDPU_SIDE={} there are {}", kind,
             PciAddress::parse(text).value_or(*address).text(), settings::kSide.choices[static_cast<size_t>(side_)],
             known);
    }
    return address ? DOCA_SUCCESS : fail_quietly(DOCA_ERROR_INVALID_VALUE, "{} is not a PCI address", quote(text));
}

Status Node::matches(const Device& function, std::string_view text, uint8_t& equal) {
    return match(function, devices_, "device", text, equal);
}

Status Node::matches(const Representor& function, std::string_view text, uint8_t& equal) {
    return match(function, representors_, "representor", text, equal);
}

bool Node::is_first_warning(const std::string& key) {
    constexpr size_t kMostWarnings = 256;
    const MutexLock lock(mutex_);
    return warned_.size() < kMostWarnings && warned_.insert(key).second;
}

void Node::reset_warnings() {
    const MutexLock lock(mutex_);
    warned_.clear();
}

}  // namespace softdpu
