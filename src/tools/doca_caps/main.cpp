// SPDX-License-Identifier: Apache-2.0
// Prints the devices and their capabilities, with the flags and the layout of NVIDIA's tool.
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "runtime/base/log.hpp"
#include "runtime/base/plain_log.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/node.hpp"

using namespace softdpu;

namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kFunctionTypes[] = {"PF", "VF", "SF"};

/// The section "device" of the capability table belongs to the library "common".
std::string_view library_of(const CapInfo& cap) { return cap.section == "device" ? "common" : cap.section; }

std::vector<std::string_view> libraries() {
    std::vector<std::string_view> names;
    for (const CapInfo& cap : kCaps) {
        if (names.empty() || names.back() != library_of(cap)) names.push_back(library_of(cap));
    }
    return names;
}

bool is_installed(std::string_view library) {
    const std::string_view name = library == "ec" ? "erasure_coding" : library == "sync_event" ? "common" : library;
    std::error_code ignored;
    return std::filesystem::exists(runtime_folder().parent_path() / fmt::format("libdoca_{}.so.2", name), ignored);
}

Json describe_identity(const Device& device) {
    const PciIdentity& identity = device.identity();
    return {{"ibdev_name", identity.ibdev_name},
            {"iface_name", identity.iface_name},
            {"pci_func_type", kFunctionTypes[identity.type]},
            {"mac_addr", fmt::format("{:02x}", fmt::join(identity.mac_address(), ":"))},
            {"ipv4_addr", "127.0.0.1"},
            {"ipv6_addr", "0000:0000:0000:0000:0000:0000:0000:0001"}};
}

Json describe_representors(const Device& device) {
    Json list = Json::array();
    for (const Representor* representor : device.node().representors_of(device)) {
        const PciIdentity& identity = representor->identity();
        list.push_back({{"pci_addr", identity.address.text()},
                        {"iface_name", identity.iface_name},
                        {"pci_func_type", kFunctionTypes[identity.type]},
                        {"hotplug", false},
                        {"vuid", representor->vuid()}});
    }
    return list;
}

/// A flag is a boolean, and a limit is a number, or null if the device lacks the library's engine.
Json describe_library(const Device& device, std::string_view library) {
    bool has_engine = library == "common";
    for (const CapInfo& cap : kCaps) {
        has_engine |= library_of(cap) == library && cap.kind == CapInfo::Kind::kFeature && device[cap.cap] != 0;
    }
    Json values = Json::object();
    for (const CapInfo& cap : kCaps) {
        if (library_of(cap) != library) continue;
        const bool on = cap.cap == Cap::kRepresentors ? device.has_representors() : has_engine && device[cap.cap] != 0;
        values[std::string(cap.name)] = cap.is_flag() ? Json(on) : has_engine ? Json(device[cap.cap]) : Json();
    }
    return values;
}

/// Prints the plain members of an object, with these words for true and false.
void print_rows(int indent, const Json& object, std::string_view yes, std::string_view no) {
    for (const auto& [name, value] : object.items()) {
        if (value.is_structured() || name == "pci_addr") continue;
        std::string text = value.is_string() ? value.get<std::string>() : value.dump();
        if (!value.is_string() && (!value.is_number() || value == 0)) text = value == true ? yes : no;
        fmt::print("{:{}}{:<{}} {}\n", "", indent, name, 52 - indent, text);
    }
}

void print_text(const Json& report) {
    print_rows(4, report.value("libraries", Json::object()), "installed", "not installed");
    for (const std::string logger : report.value("loggers", Json::array())) fmt::print("{}\n", logger);
    for (const Json& device : report.value("devices", Json::array())) {
        fmt::print("PCI: {}\n", device["pci_addr"].get<std::string>());
        print_rows(4, device, "yes", "no");
        for (const Json& representor : device.value("representors", Json::array())) {
            fmt::print("    representor-PCI: {}\n", representor["pci_addr"].get<std::string>());
            print_rows(8, representor, "yes", "no");
        }
        const Json capabilities = device.value("capabilities", Json::object());
        for (const auto& [library, values] : capabilities.items()) {
            fmt::print("    {}\n", library);
            print_rows(8, values, "supported", "unsupported");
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
    const auto* as_json = app.add_flag("--json")->description("Print one JSON object");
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
    Json report = Json::object();
    const auto finish = [&](int status) {
        *as_json ? fmt::print("{}\n", report.dump(2)) : print_text(report);
        return status;
    };
    if (*list_libraries) {
        for (const std::string_view name : chosen) report["libraries"][std::string(name)] = is_installed(name);
    }
    if (*list_loggers) report["loggers"] = {"softdpu"};
    const bool lists_functions = *list_devices || *list_representors;
    if ((*list_libraries || *list_loggers) && !lists_functions) return finish(0);

    Node* node = nullptr;
    if (Node::current(node) != DOCA_SUCCESS) return 2;
    bool found = false;
    report["devices"] = Json::array();
    for (const Device& device : node->devices()) {
        uint8_t wanted = *by_address ? 0 : 1;
        if (!wanted && node->matches(device, address, wanted) != DOCA_SUCCESS) return 2;
        found |= wanted != 0;
        if (!wanted || (*list_representors && !*list_devices && !device.has_representors())) continue;
        // A sub-function has its parent's address and capabilities.
        if (!*list_devices && device.identity().type == DOCA_PCI_FUNC_TYPE_SF) continue;
        Json& entry = report["devices"].emplace_back(Json{{"pci_addr", device.identity().address.text()}});
        if (*list_devices) entry.update(describe_identity(device));
        if (*list_representors) entry["representors"] = describe_representors(device);
        if (lists_functions) continue;
        for (const std::string_view name : chosen)
            entry["capabilities"][std::string(name)] = describe_library(device, name);
    }
    return finish(found ? 0 : 1);
}

}  // namespace

int main(int argc, char** argv) try {
    use_plain_log("doca_caps");
    return run(argc, argv);
} catch (const std::exception& error) {
    fmt::print(stderr, "doca_caps: {}\n", error.what());
    return 1;
}
