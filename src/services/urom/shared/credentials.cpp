// SPDX-License-Identifier: Apache-2.0
#include "services/urom/shared/credentials.hpp"

#include <fmt/ranges.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/base/error.hpp"

namespace softdpu::urom {
namespace {

bool configures_the_service(std::string_view variable) {
    constexpr std::string_view kNames[] = {"PATH",         "LD_LIBRARY_PATH", "LANG",          "TZ",
                                           "SOFTDPU_SIDE", "SOFTDPU_PROFILE", "SOFTDPU_FAULT", "SOFTDPU_TRANSPORT"};
    return std::ranges::count(kNames, variable) > 0 || variable.starts_with("UCX_") || variable.starts_with("UCC_");
}

}  // namespace

Credentials Credentials::of_peer(int socket) {
    ucred peer{};
    socklen_t size = sizeof(peer);
    if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) throw system_failure("SO_PEERCRED");
    std::vector<gid_t> groups;
    // The first call only gives the size, unless there are no groups.
    for (size = 0; ::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0;) {
        if (errno != ERANGE) throw system_failure("SO_PEERGROUPS");
        groups.resize(size / sizeof(gid_t));
    }
    return {peer.uid, peer.gid, std::move(groups)};
}

bool Credentials::is_in(gid_t wanted) const { return group == wanted || std::ranges::count(other_groups, wanted) > 0; }

std::string Credentials::user_name() const {
    const passwd* entry = ::getpwuid(user);
    return entry != nullptr ? entry->pw_name : std::to_string(user);
}

SpawnOptions Credentials::impersonate(const std::vector<std::string>& command) const {
    // The + keeps setpriv from taking a number for a name.
    SpawnOptions options{
        .command = {"setpriv", fmt::format("--reuid=+{}", user), fmt::format("--regid=+{}", group),
                    other_groups.empty() ? "--clear-groups"
                                         : fmt::format("--groups=+{}", fmt::join(other_groups, ",+")),
                    "--inh-caps=-all", "--no-new-privs", "--"},
        .descriptors = {{STDIN_FILENO, SpawnOptions::kDevNull}, {STDOUT_FILENO, SpawnOptions::kDevNull}},
        .close_other_descriptors = true,
        .signals = {},
        .group = SpawnOptions::Group::kNewSession};
    options.command.insert(options.command.end(), command.begin(), command.end());
    std::erase_if(options.environment, [](const auto& entry) { return !configures_the_service(entry.first); });
    if (const passwd* entry = ::getpwuid(user))
        options.environment.insert({{"HOME", entry->pw_dir}, {"USER", entry->pw_name}, {"LOGNAME", entry->pw_name}});
    return options;
}

}  // namespace softdpu::urom
