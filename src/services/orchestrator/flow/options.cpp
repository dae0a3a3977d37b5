// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/flow/options.hpp"

#include <doca_argp.h>
#include <fmt/format.h>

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

/// A sub-function goes by its number, and any other device by its address.
std::string device_name(const doca_devinfo* device) {
    doca_pci_func_type type{};
    check(doca_devinfo_get_pci_func_type(device, &type));
    if (uint32_t index = 0; type == DOCA_PCI_FUNC_TYPE_SF) {
        check(doca_devinfo_get_sf_index(device, &index));
        return fmt::format("aux/{}", index);
    }
    char address[DOCA_DEVINFO_PCI_ADDR_SIZE];
    check(doca_devinfo_get_pci_addr_str(device, address));
    return fmt::format("pci/{}", address);
}

template <class Body>
doca_error_t status_of(Body body) try {
    body();
    return DOCA_SUCCESS;
} catch (const Error& error) {
    return report(error);
}

}  // namespace

FlowServerOptions::FlowServerOptions() {
    check(doca_argp_init("doca_flow_grpc", this));
    options_being_read = this;
    register_flags();
}

FlowServerOptions::~FlowServerOptions() {
    if (all_ != nullptr) std::ignore = doca_devinfo_destroy_list(all_);
    std::ignore = doca_argp_destroy();
}

void FlowServerOptions::register_flags() {
    doca_argp_set_grpc_program();
    doca_argp_set_dpdk_program(
        [](int argc, char** argv) { return status_of([&] { options_being_read->read_dpdk_flags(argc, argv); }); });
    doca_argp_param* param = nullptr;
    check(doca_argp_param_create(&param));
    doca_argp_param_set_short_name(param, "a");
    doca_argp_param_set_long_name(param, "device");
    doca_argp_param_set_arguments(param, "<pci/ADDRESS|aux/N>");
    doca_argp_param_set_description(param, "The device of the next port; by default all, in their order");
    doca_argp_param_set_type(param, DOCA_ARGP_TYPE_STRING);
    doca_argp_param_set_multiplicity(param);
    doca_argp_param_set_callback(param, [](void* text, void* options) {
        auto& self = *static_cast<FlowServerOptions*>(options);
        return status_of([&] { self.allowed_.push_back(self.find_device(static_cast<const char*>(text))); });
    });
    check(doca_argp_register_param(param));
}

bool FlowServerOptions::read(int argc, char** argv) {
    check(doca_devinfo_create_list(&all_, &count_));
    return doca_argp_start(argc, argv) == DOCA_SUCCESS;
}

doca_devinfo* FlowServerOptions::find_device(std::string_view text) const {
    const std::vector<std::string> fields = split(lowercase(text), ",");
    if (std::ranges::any_of(fields, [](const std::string& field) { return field.starts_with("representor"); }))
        throw_unsupported("representor ports, which belong to Flow's switch mode");
    std::string name = fields.empty() ? "" : fields[0];
    const auto strip = [&](std::string_view prefix) {
        return name.starts_with(prefix) && !name.erase(0, prefix.size()).empty();
    };
    if (strip("auxiliary:mlx5_core.sf.") || strip("mlx5_core.sf.") || strip("aux/")) {
        name = "aux/" + name;
    } else {
        if (!strip("pci/")) strip("pci:");
        name = (std::ranges::count(name, ':') == 1 ? "pci/0000:" : "pci/") + name;
    }
    std::string known;
    for (doca_devinfo* device : std::span(all_, count_)) {
        if (device_name(device) == name) return device;
        append_item(known, device_name(device));
    }
    throw_invalid("there is no device {}; there are {}", quote(text), known);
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
        if (is_one_of(kDpdkAllow)) allowed_.push_back(find_device(value));
        if (is_one_of(kDpdkBlock)) blocked_.push_back(find_device(value));
    }
}

std::vector<doca_devinfo*> FlowServerOptions::devices() const {
    std::vector<doca_devinfo*> devices = allowed_;
    if (devices.empty()) devices.assign(all_, all_ + count_);
    std::erase_if(devices, [this](doca_devinfo* device) { return std::ranges::count(blocked_, device) > 0; });
    if (devices.empty()) throw_invalid("no device is left for the ports");
    return devices;
}

}  // namespace softdpu::flow_server
