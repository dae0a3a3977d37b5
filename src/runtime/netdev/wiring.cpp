// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/wiring.hpp"

#include <dlfcn.h>

#include "runtime/base/log.hpp"
#include "runtime/base/module.hpp"

namespace softdpu::netdev {
namespace {

Status open_netdev(const NetdevSetting& setting, Pace pace, std::unique_ptr<Netdev>& netdev) {
    using enum NetdevSetting::Kind;
    if (setting.kind == kNone) return DOCA_SUCCESS;
    if (setting.kind == kTap) return open_tap(setting.name, netdev);
    if (setting.kind == kInterface) return open_interface(setting.name, netdev);
    if (setting.kind == kCable) return open_cable(setting.name, netdev);
    void* entry = find_in_module("pcap", "softdpu_open_capture");
    if (entry != nullptr) return reinterpret_cast<decltype(&softdpu_open_capture)>(entry)(setting, pace, netdev);
    return fail(DOCA_ERROR_NOT_SUPPORTED, "capture files need softdpu built with libpcap-dev: {}", ::dlerror());
}

}  // namespace

Status Wiring::open(uint16_t port_id, const PortSetting& setting, std::unique_ptr<Wiring>& wiring) {
    wiring.reset(new Wiring(port_id, setting));
    for (Side& side : wiring->sides_) {
        SOFTDPU_TRY(
            open_netdev(side.exit == Exit::kWire ? setting.wire : setting.kernel, setting.replay.pace, side.netdev));
        wiring->start_reading(side);
    }
    return DOCA_SUCCESS;
}

Status Wiring::commit() {
    for (const Side& side : sides_) {
        if (side.netdev) SOFTDPU_TRY(side.netdev->commit());
    }
    return DOCA_SUCCESS;
}

void Wiring::start_reading(Side& side) {
    if (side.netdev) side.reader.emplace(*side.netdev, side.exit, setting.replay);
    // Hooks run in the order of their making, so this one follows the readers' last counts.
    at_exit_.emplace(ProcessEvent::kExitEnds, [this] {
        if (Nic* nic = owner_; nic != nullptr && !origin_.inherited()) nic->summarize_at_exit();
    });
}

void Wiring::connect(Nic& nic) {
    owner_ = &nic;
    for (Side& side : sides_) {
        if (side.reader) side.reader->connect(nic);
    }
}

Netdev* Wiring::output(Exit side) const {
    Netdev* netdev = sides_[side == Exit::kWire ? 0 : 1].netdev.get();
    return netdev != nullptr && netdev->can_write() ? netdev : nullptr;
}

void Wiring::stop_reading() {
    for (Side& side : sides_) side.reader.reset();
}

void Wiring::stop_replays() {
    for (Side& side : sides_) {
        if (side.netdev && side.netdev->is_replay()) side.reader.reset();
    }
}

Status Wiring::restart_replays() {
    for (const Side& side : sides_) {
        if (side.netdev && !side.reader) SOFTDPU_TRY(side.netdev->rewind());
    }
    for (Side& side : sides_) {
        if (side.netdev && !side.reader) start_reading(side);
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::netdev
