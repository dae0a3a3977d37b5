// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/wiring.hpp"

#include <dlfcn.h>

#include "runtime/base/error.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/module.hpp"

namespace softdpu::netdev {
namespace {

Status open_capture(const NetdevSetting& setting, Pace pace, std::unique_ptr<Netdev>& netdev) {
    void* entry = find_in_module("pcap", "softdpu_open_capture");
    if (entry != nullptr) return reinterpret_cast<decltype(&softdpu_open_capture)>(entry)(setting, pace, netdev);
    return fail(DOCA_ERROR_NOT_SUPPORTED, "capture files need softdpu built with libpcap-dev: {}", ::dlerror());
}

}  // namespace

Status Wiring::open(const PortSetting& setting, const Role& role, std::unique_ptr<Wiring>& wiring) {
    wiring.reset(new Wiring(setting, role));
    for (Side& side : wiring->sides_) {
        const NetdevSetting& item = side.exit == Exit::kWire ? setting.wire : setting.kernel;
        const auto open = [&] { return wiring->open_side(side, item); };
        const auto do_without = [&](std::string_view reason) {
            warn("{} has no wire: {}", role.function->identity().name, reason);
        };
        // A link that neither a setting nor a state has asked for never keeps a program from starting.
        try {
            if (!item.is_implied) {
                SOFTDPU_TRY(open());
            } else if (attempt_quietly(open) != DOCA_SUCCESS) {
                do_without(last_error());
            }
        } catch (const Error& error) {
            if (!item.is_implied || role.is_chosen) return fail(error.status(), "{}", error.what());
            do_without(error.what());
        }
        if (!side.netdev) side.claims.clear();
        wiring->start_reading(side);
    }
    return DOCA_SUCCESS;
}

Status Wiring::open_side(Side& side, const NetdevSetting& item) {
    using enum NetdevSetting::Kind;
    const std::vector<SharedWire> wires = SharedWire::of(item);
    link::Directory* directory = nullptr;
    const auto find_directory = [&] { return link::Directory::current(directory); };
    if (item.kind == kPeer) {
        SOFTDPU_TRY(check_peer_fits());
        SOFTDPU_TRY(find_directory());
    }
    if (!wires.empty() && directory == nullptr && attempt_quietly(find_directory) != DOCA_SUCCESS) {
        warn("nothing keeps other programs from {}: {}", wires[0].title, last_error());
    } else {
        for (const SharedWire& wire : wires) {
            side.claims.emplace_back(*directory, wire, role_);
            side.takes_turns = wire.sharing != SharedWire::Sharing::kNever;
        }
    }
    const auto shared = [&] { return side.takes_turns ? side.claims[0].take_descriptor() : PrivateDescriptor(); };
    if (item.kind == kTap) SOFTDPU_TRY(open_tap(item.name, shared(), side.netdev));
    if (item.kind == kInterface) SOFTDPU_TRY(open_interface(item.name, shared(), side.netdev));
    if (item.kind == kCable) SOFTDPU_TRY(open_cable(item.name, side.netdev));
    if (item.kind == kPeer) SOFTDPU_TRY(open_peer(*directory, item, side.netdev));
    if (item.kind == kCapture) SOFTDPU_TRY(open_capture(item, setting.replay.pace, side.netdev));
    if (side.takes_turns) side.netdev->set_shared(side.claims[0].was_open());
    return DOCA_SUCCESS;
}

Status Wiring::commit() {
    for (const Side& side : sides_) {
        if (side.netdev) SOFTDPU_TRY(side.netdev->commit());
    }
    for (Side& side : sides_) {
        for (WireClaim& claim : side.claims)
            side.takes_turns&& side.reader ? claim.start(side.netdev.get(), &*side.reader)
                                           : claim.start(nullptr, nullptr);
    }
    return DOCA_SUCCESS;
}

void Wiring::change_claims(const Role& role) {
    for (Side& side : sides_) {
        for (WireClaim& claim : side.claims) claim.change(role);
    }
}

Status Wiring::assign(const Role& role) {
    try {
        change_claims(role);
    } catch (const Error& error) {
        change_claims(role_);
        return fail(error.status(), "{}", error.what());
    }
    role_ = role;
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
        if (!side.reader) continue;
        side.reader->connect(nic);
        if (side.takes_turns) {
            side.claims[0].await_turn();
        } else if (role_.state == OperationState::kUnconnected) {
            side.reader->pause();
        } else {
            side.reader->resume();
        }
    }
}

Netdev* Wiring::output(Exit side) const {
    Netdev* netdev = sides_[side == Exit::kWire ? 0 : 1].netdev.get();
    return netdev != nullptr && netdev->can_write() ? netdev : nullptr;
}

void Wiring::stop_reading() {
    for (Side& side : sides_) {
        for (WireClaim& claim : side.claims) claim.stop();
        side.reader.reset();
    }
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
