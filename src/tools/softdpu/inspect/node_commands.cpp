// SPDX-License-Identifier: Apache-2.0
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/node/gateway.hpp"
#include "tools/softdpu/commands.hpp"

namespace softdpu::tool {

int run_node(const std::string& address) {
    link::Gateway gateway;
    if (gateway.open(address) != DOCA_SUCCESS) return 1;
    fmt::print("listening on {}\n", gateway.address());
    std::fflush(stdout);
    gateway.serve();
}

int print_status(bool as_json) {
    link::Directory* directory = nullptr;
    link::Json processes;
    if (std::string node; settings::kNode.read(node) == DOCA_SUCCESS && !node.empty()) {
        fmt::print(stderr, "softdpu: this is the local directory; for {}, run status on that machine\n", quote(node));
    }
    if (link::Directory::current(directory) != DOCA_SUCCESS || directory->list_processes(processes) != DOCA_SUCCESS)
        return 1;
    if (as_json) {
        const link::Json all{{"directory", directory->path()}, {"processes", processes}};
        fmt::print("{}\n", all.dump(2, ' ', false, link::Json::error_handler_t::replace));
        return 0;
    }

    const auto shown = [](const link::Json& value) {
        return value.is_string() ? quote(value.get<std::string>()) : value.dump();
    };
    fmt::print("node {}{}\n", quote(directory->path()), processes.empty() ? ": no processes" : "");
    for (const link::Json& process : processes) {
        fmt::print("process {} {}\n", shown(process.at("pid")), shown(process.at("program")));
        for (const link::Json& record : process.at("records")) {
            fmt::print("  {:<11}", record.at("kind").get<std::string>());
            for (const auto& [key, value] : record.items()) {
                if (key != "kind") fmt::print(" {}={}", key, shown(value));
            }
            fmt::print("\n");
        }
    }
    return 0;
}

}  // namespace softdpu::tool
