// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/netdev/port_netdevs.hpp"

#include <dlfcn.h>
#include <net/ethernet.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <vector>

#include "libs/flow/library.hpp"
#include "libs/flow/netdev/loss.hpp"
#include "libs/flow/netdev/netdev.hpp"
#include "libs/flow/service_thread.hpp"
#include "runtime/base/api.hpp"
#include "runtime/base/module.hpp"
#include "runtime/base/settings.hpp"

namespace softdpu::flow {
namespace {

Status open_netdev(const NetdevSetting& setting, std::unique_ptr<Netdev>& netdev) {
    if (setting.kind == NetdevSetting::Kind::kTap) return open_tap(setting.name, netdev);
    if (setting.kind == NetdevSetting::Kind::kInterface) return open_interface(setting.name, netdev);
    void* entry = find_in_module("flow_pcap", "softdpu_open_capture");
    if (entry != nullptr) return reinterpret_cast<decltype(&softdpu_open_capture)>(entry)(setting, netdev);
    return fail(DOCA_ERROR_NOT_SUPPORTED, "capture files need softdpu built with libpcap-dev: {}", ::dlerror());
}

}  // namespace

/// Connects a netdev to one exit of a port, and runs the thread that reads the netdev.
class NetdevBinding final : public FrameReceiver {
public:
    NetdevBinding(doca_flow_port* port, softdpu_flow_exit exit, std::chrono::milliseconds quiet)
        : port_(port),
          exit_(exit),
          quiet_(quiet),
          place_(fmt::format("{}port {}", exit == SOFTDPU_FLOW_EXIT_KERNEL ? "the kernel interface of " : "",
                             self(port).id)) {}
    NetdevBinding(const NetdevBinding&) = delete;
    NetdevBinding& operator=(const NetdevBinding&) = delete;
    ~NetdevBinding() {
        thread_.stop();
        if (netdev_ && netdev_->can_write()) std::ignore = softdpu_flow_port_set_sink(port_, exit_, nullptr, nullptr);
    }

    Status open(const NetdevSetting& setting) {
        if (setting.kind == NetdevSetting::Kind::kNone) return DOCA_SUCCESS;
        SOFTDPU_TRY(open_netdev(setting, netdev_));
        if (netdev_->can_write()) SOFTDPU_TRY(softdpu_flow_port_set_sink(port_, exit_, sink, this));
        bytes_.resize(burst_.size() * kSlot);
        changes_at_start_ = FlowLibrary::get().rule_changes();
        thread_.start("softdpu-wire", [this] {
            api_void({"SOFTDPU_PORTS", "", 0}, [this] { netdev_->read(*this); });
            flush();
        });
        return DOCA_SUCCESS;
    }

    void add(std::span<const uint8_t> frame) override {
        if (frame.size() < ETH_HLEN || frame.size() > SOFTDPU_FLOW_MAX_FRAME) bad_size_.count(1);
        const auto length = static_cast<uint32_t>(std::min(frame.size(), kSlot));
        uint8_t* slot = &bytes_[count_ * kSlot];
        std::copy_n(frame.begin(), length, slot);
        burst_[count_] = {slot, length, 0, 0, 0};
        if (++count_ == burst_.size()) flush();
    }

    void add_captured(std::span<uint8_t> frame) override { finish_captured_offloads(frame, *this); }

    void count_missed(uint64_t frames) override { missed_.count(frames); }

    bool stopping() const override { return thread_.stopping(); }

    bool await_input(int fd) override { return sleep(fd, -1); }

    bool await_rules() override {
        constexpr int kPollMs = 50;
        auto seen = changes_at_start_;
        auto since = RunClock::now();
        while (sleep(-1, kPollMs)) {
            const auto now = RunClock::now();
            if (const auto changes = FlowLibrary::get().rule_changes(); changes != seen) {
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

private:
    /// Larger than the limit, so that an oversized frame is still oversized when the port counts it.
    static constexpr size_t kSlot = SOFTDPU_FLOW_MAX_FRAME + 64;

    static size_t sink(void* cookie, const softdpu_flow_packet* packets, size_t count) {
        NetdevBinding& binding = *static_cast<NetdevBinding*>(cookie);
        const size_t sent = binding.netdev_->write({packets, count});
        binding.unsent_.count(count - sent);
        return sent;
    }

    /// What the kernel sends leaves through the egress domain, as the program's own frames do.
    void flush() {
        if (count_ == 0) return;
        const auto enter = exit_ == SOFTDPU_FLOW_EXIT_WIRE ? softdpu_flow_port_receive : softdpu_flow_port_transmit;
        thread_.run_unless_exiting([&] { std::ignore = enter(port_, burst_.data(), count_); });
        count_ = 0;
    }

    bool sleep(int fd, int milliseconds) {
        flush();
        pollfd waits[] = {{thread_.wakeup_fd(), POLLIN, 0}, {fd, POLLIN, 0}};
        ::poll(waits, std::size(waits), milliseconds);
        return !stopping();
    }

    doca_flow_port* port_;
    softdpu_flow_exit exit_;
    std::chrono::milliseconds quiet_;
    std::string place_;
    NetdevLoss missed_{place_,
                       "that the kernel drops before they are read; send more slowly, or replay a capture file"};
    NetdevLoss bad_size_{place_,
                         fmt::format("that arrive with under {} or over {} bytes", ETH_HLEN, SOFTDPU_FLOW_MAX_FRAME)};
    NetdevLoss unsent_{place_, "that its output refuses, for being down or full, or for their exceeding its MTU"};
    uint64_t changes_at_start_ = 0;
    std::unique_ptr<Netdev> netdev_;
    std::vector<uint8_t> bytes_;
    std::array<softdpu_flow_packet, 32> burst_{};
    size_t count_ = 0;
    ServiceThread thread_;
};

struct PortNetdevs {
    PortNetdevs(doca_flow_port* port, std::chrono::milliseconds quiet)
        : kernel(port, SOFTDPU_FLOW_EXIT_KERNEL, quiet), wire(port, SOFTDPU_FLOW_EXIT_WIRE, quiet) {}

    NetdevBinding kernel;
    NetdevBinding wire;
};

Status attach_netdevs(doca_flow_port* port, uint16_t id, std::shared_ptr<PortNetdevs>& netdevs) {
    std::string text;
    PortSetting setting;
    SOFTDPU_TRY(settings::kPorts.read(text));
    SOFTDPU_TRY(parse_port_setting(text, id, setting));
    if (setting.wire.kind == NetdevSetting::Kind::kNone && setting.kernel.kind == NetdevSetting::Kind::kNone) {
        return DOCA_SUCCESS;
    }
    auto opened = std::make_shared<PortNetdevs>(port, setting.quiet);
    SOFTDPU_TRY(opened->kernel.open(setting.kernel));
    SOFTDPU_TRY(opened->wire.open(setting.wire));
    netdevs = std::move(opened);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
