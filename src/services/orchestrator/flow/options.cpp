// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/flow/options.hpp"

#include <doca_argp.h>

#include <algorithm>
#include <span>

#include "runtime/base/text.hpp"
#include "services/orchestrator/flow/checks.hpp"

namespace softdpu::flow_server {
namespace {

// DPDK's flags for its own cores, memory, files and logs. The server has none of those, so they change nothing.
constexpr std::string_view kDpdkFlagsWithValue[] = {"-c",
                                                    "-d",
                                                    "-l",
                                                    "-m",
                                                    "-n",
                                                    "-r",
                                                    "-s",
                                                    "-S",
                                                    "--base-virtaddr",
                                                    "--file-prefix",
                                                    "--force-max-simd-bitwidth",
                                                    "--huge-dir",
                                                    "--iova-mode",
                                                    "--lcores",
                                                    "--log-level",
                                                    "--main-lcore",
                                                    "--master-lcore",
                                                    "--mbuf-pool-ops-name",
                                                    "--proc-type",
                                                    "--socket-limit",
                                                    "--socket-mem",
                                                    "--trace",
                                                    "--trace-bufsz",
                                                    "--trace-dir",
                                                    "--trace-mode",
                                                    "--vfio-intr",
                                                    "--vfio-vf-token"};
constexpr std::string_view kDpdkSwitches[] = {
    "-v",          "--create-uio-dev", "--huge-unlink",       "--huge-worker-stack",
    "--in-memory", "--legacy-mem",     "--match-allocations", "--no-hpet",
    "--no-huge",   "--no-shconf",      "--no-telemetry",      "--single-file-segments",
    "--syslog",    "--telemetry",      "--vmware-tsc-map"};
constexpr std::string_view kDpdkAllow[] = {"-a", "--allow", "-w", "--pci-whitelist"};
constexpr std::string_view kDpdkBlock[] = {"-b", "--block", "--pci-blacklist"};

/// argp's callback for DPDK's flags takes no user data.
FlowServerOptions* options_being_read = nullptr;

}  // namespace

FlowServerOptions::FlowServerOptions() {
    check(doca_argp_init("doca_flow_grpc", this));
    options_being_read = this;
    register_flags();
}

FlowServerOptions::~FlowServerOptions() { std::ignore = doca_argp_destroy(); }

void FlowServerOptions::register_flags() {
    doca_argp_set_grpc_program();
    doca_argp_set_dpdk_program(
        [](int argc, char** argv) { return status_of([&] { options_being_read->read_dpdk_flags(argc, argv); }); });
    doca_argp_param* param = nullptr;
    check(doca_argp_param_create(&param));
    doca_argp_param_set_short_name(param, "a");
    doca_argp_param_set_long_name(param, "device");
    doca_argp_param_set_arguments(param, "<pci/ADDRESS[,REPRESENTORS]|aux/N>");
    doca_argp_param_set_description(
        param, "The device of the next port, and representors for those after it; by default all devices");
    doca_argp_param_set_type(param, DOCA_ARGP_TYPE_STRING);
    doca_argp_param_set_multiplicity(param);
    doca_argp_param_set_callback(param, [](void* text, void* options) {
        auto& self = *static_cast<FlowServerOptions*>(options);
        return status_of([&] { self.allow(static_cast<const char*>(text)); });
    });
    check(doca_argp_register_param(param));
}

bool FlowServerOptions::read(int argc, char** argv) {
    check(Node::current(node_));
    return doca_argp_start(argc, argv) == DOCA_SUCCESS;
}

/// As with DPDK, what is named again keeps its place.
void FlowServerOptions::allow(std::string_view text) {
    const DeviceSelection named = DeviceSelection::parse(*node_, text);
    const auto add = [&](Representor* representor) {
        const auto is_same = [&](const PortDevice& port) {
            return port.device == named.device && port.representor == representor;
        };
        if (std::ranges::none_of(allowed_, is_same)) allowed_.push_back({named.device, representor});
    };
    add(nullptr);
    for (Representor* representor : named.in_probe_order()) add(representor);
}

void FlowServerOptions::read_dpdk_flags(int argc, char** argv) {
    for (int i = 1; i < argc; ++i) {
        const std::string_view word = argv[i];
        const bool is_long = word.starts_with("--");
        const std::string_view flag = word.substr(0, is_long ? word.find('=') : 2);
        const auto is_one_of = [&](std::span<const std::string_view> flags) {
            return std::ranges::count(flags, flag) > 0;
        };
        if (is_one_of(kDpdkSwitches)) continue;
        if (flag == "--vdev") throw_unsupported("DPDK's virtual devices; SOFTDPU_PORTS says where ports lead");
        if (!is_one_of(kDpdkAllow) && !is_one_of(kDpdkBlock) && !is_one_of(kDpdkFlagsWithValue))
            throw_invalid("{} is no flag of DPDK's that the server knows; its own flags go after \"--\"", quote(word));
        const bool attached = flag.size() < word.size();
        if (!attached && ++i == argc) throw_invalid("DPDK's flag {} needs a value", flag);
        const std::string_view value = attached ? word.substr(flag.size() + (is_long ? 1 : 0)) : argv[i];
        if (is_one_of(kDpdkAllow)) allow(value);
        if (is_one_of(kDpdkBlock)) blocked_.push_back(DeviceSelection::parse(*node_, value).device);
    }
}

std::vector<PortDevice> FlowServerOptions::devices() const {
    std::vector<PortDevice> ports = allowed_;
    if (ports.empty()) {
        for (Device& device : node_->devices()) ports.push_back({&device});
    }
    std::erase_if(ports, [&](const PortDevice& port) { return std::ranges::count(blocked_, port.device) > 0; });
    if (ports.empty()) throw_invalid("no device is left for the ports");
    return ports;
}

}  // namespace softdpu::flow_server
