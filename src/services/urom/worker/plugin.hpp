// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <softdpu/urom_plugin.h>

#include <string>

#include "libs/urom/protocol/message.hpp"

namespace softdpu::urom {

/// A loaded shared object. It is never unloaded, since it may have started threads.
class Plugin : public urom_worker_ctx {
public:
    /// These throw a Refusal.
    Plugin(const std::string& path, uint64_t plugin_id);
    void open();
    std::string address();

    Plugin(const Plugin&) = delete;
    Plugin& operator=(const Plugin&) = delete;
    ~Plugin();

    std::string name;
    uint64_t id;
    uint64_t version = 0;
    /// Or null.
    decltype(&softdpu_urom_plugin_arm) arm = nullptr;
    decltype(&softdpu_urom_plugin_host_gone) host_gone = nullptr;

private:
    bool open_ = false;
};

}  // namespace softdpu::urom
