// SPDX-License-Identifier: Apache-2.0
// Prints the devices and their capabilities, with the flags and the layout of NVIDIA's tool.
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "runtime/base/log.hpp"
#include "runtime/base/plain_log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/node.hpp"

using namespace softdpu;

namespace {

constexpr const char* kFunctionTypes[] = {"PF", "VF", "SF"};

template <class Value>
void print_row(int indent, std::string_view name, const Value& value) {
    fmt::print("{:{}}{:<{}} {}\n", "", indent, name, 52 - indent, value);
}

/// The section "device" of the capability table belongs to the library "common".
std::string_view library_of(const CapInfo& cap) { return cap.section == "device" ? "common" : cap.section; }

std::vector<std::string_view> libraries() {
    std::vector<std::string_view> names;
    for (const CapInfo& cap : kCaps) {
        if (names.empty() || names.back() != library_of(cap)) names.push_back(library_of(cap));
    }
    return names;
}

void print_identity(const Device& device) {
    const PciIdentity& identity = device.identity();
    print_row(4, "ibdev_name", identity.ibdev_name);
    print_row(4, "iface_name", identity.iface_name);
    print_row(4, "pci_func_type", kFunctionTypes[identity.type]);
    print_row(4, "mac_addr", fmt::format("{:02x}", fmt::join(identity.mac_address(), ":")));
    print_row(4, "ipv4_addr", "127.0.0.1");
    print_row(4, "ipv6_addr", "0000:0000:0000:0000:0000:0000:0000:0001");
}

void print_representors(const Device& device) {
    for (const Representor* representor : device.node().representors_of(device)) {
        const PciIdentity& identity = representor->identity();
        fmt::print("    representor-PCI: {}\n", identity.address.text());
        print_row(8, "iface_name", identity.iface_name);
        print_row(8, "pci_func_type", kFunctionTypes[identity.type]);
        print_row(8, "hotplug", "no");
        print_row(8, "vuid", identity.vuid());
    }
}

void print_library(const Device& device, std::string_view library) {
    fmt::print("    {}\n", library);
    bool has_engine = library == "common";
    for (const CapInfo& cap : kCaps) {
        has_engine |= library_of(cap) == library && cap.kind == CapInfo::Kind::kFeature && device[cap.cap] != 0;
    }
    for (const CapInfo& cap : kCaps) {
        if (library_of(cap) != library) continue;
        const bool on = cap.cap == Cap::kRepresentors ? device.has_representors() : has_engine && device[cap.cap] != 0;
        if (cap.is_flag() || !on) {
            print_row(8, cap.name, on ? "supported" : "unsupported");
        } else {
            print_row(8, cap.name, device[cap.cap]);
        }
    }
}

int run(int argc, char** argv) {
    CLI::App app("Print softdpu's devices and their capabilities. SOFTDPU_SIDE and SOFTDPU_PROFILE choose them.",
                 "doca_caps");
    app.set_version_flag("-v,--version", "DOCA " DOCA_VERSION_STRING " (softdpu " SOFTDPU_VERSION ")");
    const auto* list_devices = app.add_flag("--list-devs")->description("List the devices");
    const auto* list_representors = app.add_flag("--list-rep-devs")->description("List each device's representors");
    const auto* list_libraries = app.add_flag("--list-libs")->description("List the libraries");
    const auto* list_loggers = app.add_flag("--list-loggers")->description("List the sources of SDK log messages");
    std::string address;
    std::string library;
    const auto* by_address = app.add_option("-p,--pci-addr", address, "Only the devices at this PCI address");
    const auto* by_library = app.add_option("-b,--lib", library, "Only this library's capabilities");
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }

    std::vector<std::string_view> chosen = libraries();
    if (*by_library) {
        const std::string name = lowercase(library) == "erasure_coding" ? "ec" : lowercase(library);
        if (std::erase_if(chosen, [&](std::string_view other) { return other != name; }) == libraries().size()) {
            fmt::print(stderr, "doca_caps: there is no library {}; use one of {}\n", quote(library),
                       fmt::join(libraries(), ", "));
            return 2;
        }
    }
    if (*list_libraries) {
        for (const std::string_view name : chosen) print_row(4, name, "installed");
    }
    if (*list_loggers) fmt::print("softdpu\n");
    const bool lists_functions = *list_devices || *list_representors;
    if ((*list_libraries || *list_loggers) && !lists_functions) return 0;

    Node* node = nullptr;
    if (Node::current(node) != DOCA_SUCCESS) return 2;
    bool found = false;
    for (const Device& device : node->devices()) {
        uint8_t wanted = *by_address ? 0 : 1;
        if (!wanted && node->matches(device, address, wanted) != DOCA_SUCCESS) return 2;
        found |= wanted != 0;
        if (!wanted || (*list_representors && !*list_devices && !device.has_representors())) continue;
        // A sub-function has its parent's address and capabilities.
        if (!*list_devices && device.identity().type == DOCA_PCI_FUNC_TYPE_SF) continue;
        fmt::print("PCI: {}\n", device.identity().address.text());
        if (*list_devices) print_identity(device);
        if (*list_representors) print_representors(device);
        if (lists_functions) continue;
        for (const std::string_view name : chosen) print_library(device, name);
    }
    return found ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
    use_plain_log("doca_caps");
    return run(argc, argv);
} catch (const std::exception& error) {
    fmt::print(stderr, "doca_caps: {}\n", error.what());
    return 1;
}
