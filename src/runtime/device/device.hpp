// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_dev.h>

#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/base/api.hpp"
#include "runtime/device/profile.hpp"

namespace softdpu {
class Device;
class Representor;
class Node;
}  // namespace softdpu

// The members give an object's two handles different addresses, so that the checks can tell them apart.
struct doca_devinfo : softdpu::Handle<doca_devinfo, softdpu::Device> {
    char as_info = 0;
};
struct doca_dev : softdpu::Handle<doca_dev, softdpu::Device> {
    char as_open = 0;
};
struct doca_devinfo_rep : softdpu::Handle<doca_devinfo_rep, softdpu::Representor> {
    char as_info = 0;
};
struct doca_dev_rep : softdpu::Handle<doca_dev_rep, softdpu::Representor> {
    char as_open = 0;
};

namespace softdpu {

/// In the order of the choices of SOFTDPU_SIDE.
enum class Side : uint8_t { kAny, kHost, kDpu };

struct PciAddress {
    uint16_t domain = 0;
    uint8_t bus = 0;
    uint8_t device = 0;
    uint8_t function = 0;

    /// Reads "0000:03:00.0" or "03:00.0", in either letter case.
    static std::optional<PciAddress> parse(std::string_view text);

    /// As in "0000:03:00.0".
    std::string text() const;
    /// The function's place on its bus.
    uint8_t number() const { return static_cast<uint8_t>(device << 3 | function); }
    bool operator==(const PciAddress&) const = default;
};

/// The names and numbers of a PCI function.
struct PciIdentity {
    Side side;
    PciAddress address;
    doca_pci_func_type type = DOCA_PCI_FUNC_TYPE_PF;
    uint32_t index = 0;  ///< Of a sub-function or a virtual function.
    uint8_t port;        ///< The card's Ethernet port that it belongs to.
    uint16_t vhca_id;
    std::string ibdev_name{};
    std::string iface_name;
    /// As in "pci/0000:03:00.0", "aux/2" or "pf0vf0", on every side.
    std::string name;
    /// A function and its representor are the two ends of a link, which has the representor's name. Empty if the
    /// function has none.
    std::string link{};

    std::string vuid() const { return fmt::format("SOFTDPU0000MLNXS0D0F{}", port); }
    /// A locally administered address.
    std::array<uint8_t, DOCA_DEVINFO_MAC_ADDR_SIZE> mac_address() const {
        return {0x02, 0xD0, 0xCA, 0, 0, static_cast<uint8_t>(vhca_id)};
    }
};

/// What devices and representors share: an identity, and counts of opens and of the objects that depend on them.
/// Thread-safe, and never destroyed, so that a handle outlives the list that it came from.
class PciFunction {
public:
    /// `handle` is the doca_dev or doca_dev_rep.
    PciFunction(Node& node, PciIdentity identity, const void* handle)
        : node_(node), identity_(std::move(identity)), handle_(handle) {}

    Node& node() const { return node_; }
    const PciIdentity& identity() const { return identity_; }

    void open();
    Status close();
    Status check_open() const;

    void add_user() { ++users_; }
    void remove_user() { --users_; }

private:
    Node& node_;
    PciIdentity identity_;
    const void* handle_;
    std::atomic<uint32_t> opens_{0};
    std::atomic<uint32_t> users_{0};
};

/// A PCI function that the program can open, with the capabilities of its profile.
class Device : public doca_devinfo, public doca_dev, public PciFunction {
public:
    Device(Node& node, const PciIdentity& identity, const Profile& profile)
        : PciFunction(node, identity, handle_of<doca_dev>(this)), profile_(profile) {}

    const Profile& profile() const { return profile_; }
    uint64_t operator[](Cap cap) const { return profile_[cap]; }

    /// The answer to a capability query: NOT_SUPPORTED, silently, unless the flag `cap` is set.
    Status supports(Cap cap) const { return profile_[cap] != 0 ? DOCA_SUCCESS : DOCA_ERROR_NOT_SUPPORTED; }
    /// `supports` for a call that needs the feature, which logs its absence.
    Status require(Cap cap) const;
    /// INVALID_VALUE if `value`, which `what` names, is above the limit `cap`.
    Status check_limit(Cap cap, std::string_view what, uint64_t value) const {
        return value <= profile_[cap] ? DOCA_SUCCESS : over_limit(cap, what, value);
    }

    bool has_representors() const;

private:
    Status over_limit(Cap cap, std::string_view what, uint64_t value) const;

    const Profile& profile_;
};

/// A port of a physical function's switch. Behind it is one of the host's functions, a sub-function, or the wire of the
/// card's other port.
class Representor : public doca_devinfo_rep, public doca_dev_rep, public PciFunction {
public:
    Representor(Device& owner, const PciIdentity& identity)
        : PciFunction(owner.node(), identity, handle_of<doca_dev_rep>(this)), parent(owner) {}

    std::string vuid() const;
    /// Whether it stands for the other port's wire, as in a multi-port switch. Such a one is named, but never listed.
    bool is_uplink() const { return identity().link.empty(); }

    Device& parent;
};

/// Keeps a device or representor from being closed while this object lives.
template <class T>
class UseGuard {
public:
    explicit UseGuard(T& function) : function_(function) { function_.add_user(); }
    UseGuard(const UseGuard&) = delete;
    UseGuard& operator=(const UseGuard&) = delete;
    ~UseGuard() { function_.remove_user(); }

    T& operator*() const { return function_; }

private:
    T& function_;
};

}  // namespace softdpu
