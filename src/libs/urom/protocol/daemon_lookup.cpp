// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/protocol/daemon_lookup.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "libs/urom/protocol/message.hpp"
#include "libs/urom/protocol/shared_socket.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/node/directory.hpp"

namespace softdpu::urom {
namespace {

/// Null if the node is on another machine, or cannot be used.
link::Directory* local_node() {
    std::string remote;
    link::Directory* directory = nullptr;
    const bool is_local = settings::kNode.read(remote) == DOCA_SUCCESS && remote.empty();
    return is_local && link::Directory::current(directory) == DOCA_SUCCESS ? directory : nullptr;
}

}  // namespace

std::optional<DaemonRecord> DaemonRecord::find() {
    const link::Directory* node = local_node();
    link::Json processes;
    if (node == nullptr || node->list_processes(processes) != DOCA_SUCCESS) return std::nullopt;
    for (const link::Json& process : processes) {
        for (const link::Json& record : process["records"]) {
            if (record["kind"] != "urom-daemon") continue;
            return DaemonRecord{process.value("pid", 0), record.value("representor", ""),
                                record.value("shared", false)};
        }
    }
    return std::nullopt;
}

bool DaemonRecord::is_suspended() const {
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    for (std::string line; std::getline(status, line);) {
        if (lowercase(line).starts_with("state:\tt")) return true;
    }
    return false;
}

Status claim_shared_daemon(link::Deadline deadline, link::Socket& claim) {
    std::string path;
    SOFTDPU_TRY(settings::kUromSocket.read(path));
    if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return DOCA_SUCCESS;
    const link::Directory* node = local_node();
    if (node == nullptr) return DOCA_SUCCESS;
    if (const auto daemon = DaemonRecord::find(); daemon && !daemon->shared) return DOCA_SUCCESS;

    const std::string name = "the shared UROM service at " + quote(path);
    if (const int error = open_packet_socket(path, ::connect, claim); error != 0)
        return fail(DOCA_ERROR_NOT_PERMITTED, "cannot connect to {}: {}", name, errno_text(error));
    // The daemon tells nodes apart by their paths. If the send fails, a refusal waits already.
    std::error_code unresolved;
    const std::string resolved = std::filesystem::canonical(node->path(), unresolved);
    send_packet(claim.get(), unresolved ? node->path() : resolved);
    if (!link::await(claim.get(), POLLIN, deadline))
        return fail(DOCA_ERROR_TIME_OUT, "{} does not answer; it may be suspended", name);
    const std::string answer = receive_packet(claim.get(), kMaxMessageSize).value_or("");
    if (answer.empty()) return fail(DOCA_ERROR_NOT_PERMITTED, "{} hung up; see its log", name);
    MessageReader reader(answer);
    return reader.number() == static_cast<uint64_t>(MessageType::kRefusal) ? reader.refusal() : DOCA_SUCCESS;
}

}  // namespace softdpu::urom
