// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "runtime/base/subprocess.hpp"

namespace softdpu::urom {

/// Who a process is.
struct Credentials {
    uid_t user;
    gid_t group;
    std::vector<gid_t> other_groups;

    /// As the kernel recorded them when the peer of this Unix socket connected. Throws Error.
    static Credentials of_peer(int socket);

    bool is_in(gid_t wanted) const;
    /// The user's name, or number if there is none.
    std::string user_name() const;
    /// How root starts `command` with these credentials: without privileges, in a session of its own, and with only the
    /// variables that configure the service, since the rest of root's environment may hold secrets.
    SpawnOptions impersonate(const std::vector<std::string>& command) const;
};

}  // namespace softdpu::urom
