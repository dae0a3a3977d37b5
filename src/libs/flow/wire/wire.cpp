// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/wire/wire.hpp"

#include <dlfcn.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "libs/flow/library.hpp"
#include "libs/flow/service_thread.hpp"
#include "libs/flow/wire/endpoint.hpp"
#include "runtime/base/api.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/settings.hpp"

namespace softdpu::flow {
namespace {

Status open_endpoint(const EndpointSetting& setting, std::unique_ptr<Endpoint>& endpoint) {
    if (setting.kind == EndpointSetting::Kind::kTap) return open_tap(setting.name, endpoint);
    if (setting.kind == EndpointSetting::Kind::kInterface) return open_interface(setting.name, endpoint);
    void* module = ::dlopen((runtime_folder() / "libsoftdpu_flow_pcap.so").c_str(), RTLD_NOW | RTLD_NODELETE);
    void* entry = module != nullptr ? ::dlsym(module, "softdpu_open_capture") : nullptr;
    if (entry != nullptr) return reinterpret_cast<decltype(&softdpu_open_capture)>(entry)(setting, endpoint);
    return fail(DOCA_ERROR_NOT_SUPPORTED, "capture files need softdpu built with libpcap-dev: {}", ::dlerror());
}

/// An endpoint at one exit of a port, and the thread that reads it.
class Attachment final : public Inlet {
public:
    Attachment(doca_flow_port* port, softdpu_flow_exit exit, std::chrono::milliseconds quiet)
        : port_(port), exit_(exit), quiet_(quiet) {}
    Attachment(const Attachment&) = delete;
    Attachment& operator=(const Attachment&) = delete;
    ~Attachment() {
        thread_.stop();
        if (endpoint_ && endpoint_->can_write()) softdpu_flow_port_set_sink(port_, exit_, nullptr, nullptr);
    }

    Status open(const EndpointSetting& setting) {
        if (setting.kind == EndpointSetting::Kind::kNone) return DOCA_SUCCESS;
        SOFTDPU_TRY(open_endpoint(setting, endpoint_));
        if (endpoint_->can_write()) SOFTDPU_TRY(softdpu_flow_port_set_sink(port_, exit_, sink, endpoint_.get()));
        bytes_.resize(burst_.size() * kSlot);
        changes_at_start_ = rule_changes();
        thread_.start("softdpu-wire", [this] {
            api({"SOFTDPU_PORTS", "", 0}, [this] { endpoint_->read(*this); });
            flush();
        });
        return DOCA_SUCCESS;
    }

    void add(std::span<const uint8_t> frame) override {
        const auto length = static_cast<uint32_t>(std::min(frame.size(), kSlot));
        uint8_t* slot = &bytes_[count_ * kSlot];
        std::memcpy(slot, frame.data(), length);
        burst_[count_] = {slot, length, 0, 0, 0};
        if (++count_ == burst_.size()) flush();
    }

    bool stopping() const override { return thread_.stopping(); }

    bool await_input(int fd) override { return sleep(fd, -1); }

    bool await_rules() override {
        constexpr int kLookEveryMs = 50;
        auto seen = changes_at_start_;
        auto since = RunClock::now();
        while (sleep(-1, kLookEveryMs)) {
            const auto now = RunClock::now();
            if (const auto changes = rule_changes(); changes != seen) {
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
    /// A frame that is too long stays so, for the port to count.
    static constexpr size_t kSlot = SOFTDPU_FLOW_MAX_FRAME + 64;

    static size_t sink(void* endpoint, const softdpu_flow_packet* packets, size_t count) {
        return static_cast<Endpoint*>(endpoint)->write({packets, count});
    }

    /// What the kernel sends leaves through the egress domain, as the program's own frames do.
    void flush() {
        if (count_ == 0) return;
        const auto enter = exit_ == SOFTDPU_FLOW_EXIT_WIRE ? softdpu_flow_port_receive : softdpu_flow_port_transmit;
        thread_.enter_program([&] { enter(port_, burst_.data(), count_); });
        count_ = 0;
    }

    bool sleep(int fd, int milliseconds) {
        flush();
        pollfd waits[] = {{thread_.bell(), POLLIN, 0}, {fd, POLLIN, 0}};
        ::poll(waits, std::size(waits), milliseconds);
        return !stopping();
    }

    doca_flow_port* port_;
    softdpu_flow_exit exit_;
    std::chrono::milliseconds quiet_;
    uint64_t changes_at_start_ = 0;
    std::unique_ptr<Endpoint> endpoint_;
    std::vector<uint8_t> bytes_;
    std::array<softdpu_flow_packet, 32> burst_{};
    size_t count_ = 0;
    ServiceThread thread_;
};

struct PortWire final : Wire {
    PortWire(doca_flow_port* port, std::chrono::milliseconds quiet)
        : kernel(port, SOFTDPU_FLOW_EXIT_KERNEL, quiet), outside(port, SOFTDPU_FLOW_EXIT_WIRE, quiet) {}

    Attachment kernel;
    Attachment outside;
};

}  // namespace

Status open_wire(doca_flow_port* port, uint16_t id, std::unique_ptr<Wire>& wire) {
    std::string text;
    PortSetting setting;
    SOFTDPU_TRY(settings::kPorts.read(text));
    SOFTDPU_TRY(parse_port_setting(text, id, setting));
    if (setting.wire.kind == EndpointSetting::Kind::kNone && setting.kernel.kind == EndpointSetting::Kind::kNone) {
        return DOCA_SUCCESS;
    }
    auto opened = std::make_unique<PortWire>(port, setting.quiet);
    SOFTDPU_TRY(opened->kernel.open(setting.kernel));
    SOFTDPU_TRY(opened->outside.open(setting.wire));
    wire = std::move(opened);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
