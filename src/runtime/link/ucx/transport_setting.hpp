// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <ucp/api/ucp.h>

#include <cstdlib>
#include <string>

namespace softdpu::link {

/// Sets a setting of one of UCX's transports, such as "TCP" and "CONN_NB", unless the user has. Up to UCX 1.16 its
/// name must lack the transport's prefix, and from 1.17 on it must have it.
inline void prefer_transport_setting(ucp_config_t* config, const std::string& prefix, const std::string& name,
                                     const char* value) {
    const std::string full_name = prefix + "_" + name;
    if (std::getenv(("UCX_" + full_name).c_str()) != nullptr) return;
    unsigned major = 0;
    unsigned minor = 0;
    unsigned release = 0;
    ucp_get_version(&major, &minor, &release);
    ucp_config_modify(config, (major > 1 || minor >= 17 ? full_name : name).c_str(), value);
}

}  // namespace softdpu::link
