// SPDX-License-Identifier: Apache-2.0
// libsoftdpu_eal.so, which stands in front of the calls by which EAL finds devices.
#include <dlfcn.h>
#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_version.h>

#include <algorithm>

#include "libs/dpdk_bridge/eal/arguments.hpp"

using namespace softdpu;

namespace {

template <class Function>
Function* next_definition(Function& /*own*/, const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// The driver has registered with the DPDK that it was linked to, which need not be the program's.
Status check_same_dpdk() {
    const char* used = next_definition(rte_version, "rte_version")();
    if (std::string_view(used) == rte_version()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_UNSUPPORTED_VERSION, "the program uses {}, and the bridge {}; build them with the same one",
                used, rte_version());
}

/// By its bus, or by the form of its name.
bool names_hardware(std::string_view devargs) {
    constexpr std::string_view kPrefixes[] = {"pci:", "pci/", "auxiliary:", "aux/", "mlx5_core."};
    return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return devargs.starts_with(prefix); }) ||
           PciAddress::parse(devargs.substr(0, devargs.find(',')));
}

}  // namespace

int rte_eal_init(int argc, char** argv) {
    const auto eal_init = next_definition(rte_eal_init, "rte_eal_init");
    std::span<char*> adapted;
    const Status status = api(NON_NULL(argv), [&] {
        SOFTDPU_TRY(check_same_dpdk());
        return dpdk::adapt_eal_arguments(argc, argv, adapted);
    });
    if (status != DOCA_SUCCESS) {
        rte_errno = EINVAL;
        return -1;
    }
    const int parsed = eal_init(static_cast<int>(adapted.size()), adapted.data());
    if (parsed < 0) return parsed;
    // EAL has moved the program's own arguments to the end, behind the program's name.
    const std::span<char*> rest = adapted.subspan(parsed);
    const int skipped = argc - static_cast<int>(rest.size());
    std::ranges::copy(rest, argv + skipped);
    return skipped;
}

int rte_dev_probe(const char* devargs) {
    std::vector<std::string> vdevs;
    const Status status = api(NON_NULL(devargs), [&] {
        vdevs = names_hardware(devargs) ? dpdk::as_vdevs(devargs) : std::vector<std::string>{devargs};
    });
    if (vdevs.empty()) return status == DOCA_ERROR_INVALID_VALUE ? -EINVAL : -ENODEV;
    // A device may be probed again, for more of its representors.
    int result = -EEXIST;
    for (const std::string& vdev : vdevs) {
        const int error = next_definition(rte_dev_probe, "rte_dev_probe")(vdev.c_str());
        if (error != -EEXIST) result = error;
        if (error != 0 && error != -EEXIST) break;
    }
    return result;
}
