// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/binding.hpp"

#include <dlfcn.h>
#include <poll.h>

#include <algorithm>

#include "runtime/base/api.hpp"
#include "runtime/base/module.hpp"

namespace softdpu::netdev {

Status NetdevBinding::open(const NetdevSetting& setting) {
    if (setting.kind == NetdevSetting::Kind::kNone) return DOCA_SUCCESS;
    if (setting.kind == NetdevSetting::Kind::kTap) return open_tap(setting.name, netdev_);
    if (setting.kind == NetdevSetting::Kind::kInterface) return open_interface(setting.name, netdev_);
    void* entry = find_in_module("pcap", "softdpu_open_capture");
    if (entry != nullptr) return reinterpret_cast<decltype(&softdpu_open_capture)>(entry)(setting, netdev_);
    return fail(DOCA_ERROR_NOT_SUPPORTED, "capture files need softdpu built with libpcap-dev: {}", ::dlerror());
}

void NetdevBinding::start_reading() {
    if (!netdev_) return;
    bytes_.resize(burst_.size() * kSlot);
    changes_at_start_ = nic_.rule_state().changes;
    thread_.start("softdpu-wire", [this] {
        api_void({"SOFTDPU_PORTS", "", 0}, [this] { netdev_->read(*this); });
        flush();
    });
}

size_t NetdevBinding::write(std::span<const Frame> frames) {
    const bool is_wire = exit_ == Exit::kWire;
    if (!netdev_ || !netdev_->can_write()) {
        nic_.drops.count(is_wire ? Drop::kNoWire : Drop::kNoKernel, frames.size());
        return 0;
    }
    const size_t sent = netdev_->write(frames);
    nic_.drops.count(is_wire ? Drop::kWireRefused : Drop::kKernelRefused, frames.size() - sent);
    return sent;
}

void NetdevBinding::add(std::span<const uint8_t> frame) {
    const auto length = static_cast<uint32_t>(std::min(frame.size(), kSlot));
    uint8_t* slot = &bytes_[count_ * kSlot];
    std::copy_n(frame.begin(), length, slot);
    burst_[count_] = {slot, length};
    if (++count_ == burst_.size()) flush();
}

bool NetdevBinding::await_rules() {
    constexpr int kPollMs = 50;
    auto seen = changes_at_start_;
    auto since = RunClock::now();
    while (sleep(-1, kPollMs)) {
        const auto now = RunClock::now();
        if (const auto changes = nic_.rule_state().changes; changes != seen) {
            seen = changes;
            since = now;
        }
        if (seen != changes_at_start_ && now - since >= quiet_) return true;
    }
    if (thread_.ended_by_exit()) return false;
    warn(
        "a port stopped before its capture file was replayed, which waits for {} ms without a change of rules; see "
        "+quiet in SOFTDPU_PORTS",
        quiet_.count());
    return false;
}

/// What the kernel sends takes the way of the program's own frames.
void NetdevBinding::flush() {
    const std::span frames(burst_.data(), std::exchange(count_, 0));
    if (frames.empty()) return;
    thread_.run_unless_exiting([&] { exit_ == Exit::kWire ? nic_.receive(frames) : nic_.transmit(frames); });
}

bool NetdevBinding::sleep(int fd, int milliseconds) {
    flush();
    pollfd waits[] = {{thread_.wakeup_fd(), POLLIN, 0}, {fd, POLLIN, 0}};
    ::poll(waits, std::size(waits), milliseconds);
    return !stopping();
}

}  // namespace softdpu::netdev
