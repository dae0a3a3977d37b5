// SPDX-License-Identifier: Apache-2.0
#include "runtime/device/node.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/topology.hpp"

namespace softdpu {
namespace {

bool is_listed(const Device& /*device*/) { return true; }
bool is_listed(const Representor& representor) { return !representor.is_uplink(); }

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
    node = &of(static_cast<Side>(std::ranges::find(sides, side_name) - sides.begin()), profile);
    return DOCA_SUCCESS;
}

Node& Node::of(Side side, const Profile& profile) {
    static constinit ProcessMutex mutex;
    const MutexLock lock(mutex);
    static auto& nodes = *new std::deque<Node>;
    const auto found =
        std::ranges::find_if(nodes, [&](const Node& n) { return n.side_ == side && n.profile_ == profile; });
    return found != nodes.end() ? *found : nodes.emplace_back(side, profile);
}

Node& Node::current_or_throw() {
    Node* node = nullptr;
    if (const Status status = current(node); status != DOCA_SUCCESS) throw Error(status, "cannot list the devices");
    return *node;
}

Node::Node(Side side, Profile profile) : side_(side), profile_(std::move(profile)) {
    for (const PciIdentity& identity : devices_of_card(profile_, side))
        devices_.emplace_back(*this, identity, profile_);
    for (Device& device : devices_) {
        if (!device.has_representors()) continue;
        for (const PciIdentity& identity : representors_of_port(profile_, device.identity().port))
            representors_.emplace_back(device, identity);
        // The first port's function manages a switch over both.
        if (&device != &devices_.front()) representors_.emplace_back(devices_.front(), device.identity());
    }
}

std::vector<Representor*> Node::representors_of(const Device& device) {
    std::vector<Representor*> found;
    for (Representor& representor : representors_) {
        if (&representor.parent == &device && is_listed(representor)) found.push_back(&representor);
    }
    return found;
}

template <class T>
Status Node::match(const T& function, const std::deque<T>& all, std::string_view kind, std::string_view text,
                   uint8_t& equal) {
    const auto address = parse_card_address(text);
    if (address) equal = address == function.identity().address;
    const auto has_address = [&](const T& other) { return address == other.identity().address; };
    if (!std::ranges::any_of(all, has_address) && is_first_warning(std::string(kind) + quote(text))) {
        std::string known;
        for (const T& other : all) {
            if (other.identity().type == DOCA_PCI_FUNC_TYPE_PF && is_listed(other))
                append_item(known, other.identity().address.text());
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
