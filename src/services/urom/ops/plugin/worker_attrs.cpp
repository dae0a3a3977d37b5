// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/worker_attrs.hpp"

#include <filesystem>
#include <fstream>

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/node/hash.hpp"
#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops {
namespace {

bool lists(std::string_view list, std::string_view name) {
    return ("," + std::string(list) + ",").find("," + std::string(name) + ",") != std::string::npos;
}

uint32_t exposed_operations() {
    const char* list = std::getenv(kExposedVariable);
    uint32_t exposed = 0;
    for (uint32_t index = 0; is_operation(Opcode{index}); ++index) {
        if (list == nullptr || lists(list, name_of(Opcode{index}))) exposed |= bit_of(Opcode{index});
    }
    return exposed;
}

bool transports_allow(std::initializer_list<std::string_view> names) {
    const char* variable = std::getenv("UCX_TLS");
    std::string_view list = variable != nullptr ? variable : "all";
    const bool excludes = list.starts_with('^');
    list.remove_prefix(excludes ? 1 : 0);
    bool named = lists(list, "all");
    for (const std::string_view name : names) named |= lists(list, name);
    return named != excludes;
}

}  // namespace

bool transports_share_memory() { return transports_allow({"sm", "shm", "mm", "posix", "sysv"}); }
bool transports_include_tcp() { return transports_allow({"tcp"}); }

WorkerAttrs local_worker_attrs() {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    std::error_code ignored;
    const std::string network = boot + std::filesystem::read_symlink("/proc/thread-self/ns/net", ignored).string();
    return {.version = kPluginVersion,
            .worker = link::hash_of(link::hex(link::random_token())),
            .network = link::hash_of(network),
            .node = transports_share_memory() ? link::hash_of(network + link::node_name()) : 0,
            .exposed = exposed_operations(),
            .loopback_only = std::getenv("UCX_NET_DEVICES") == nullptr};
}

}  // namespace softdpu::urom::ops
