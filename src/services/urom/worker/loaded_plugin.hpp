// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <softdpu/urom_plugin.h>

#include <string>

#include "libs/urom/protocol/message.hpp"

namespace softdpu::urom {

/// A plugin's shared object and its context. It is never unloaded, because it may have started threads.
class LoadedPlugin : public urom_worker_ctx {
public:
    /// These throw an Error.
    LoadedPlugin(const std::string& path, uint64_t plugin_id);
    void open();
    std::string address();

    LoadedPlugin(const LoadedPlugin&) = delete;
    LoadedPlugin& operator=(const LoadedPlugin&) = delete;
    ~LoadedPlugin();

    std::string name;
    uint64_t id;
    uint64_t version = 0;
    /// Optional extensions, null if the plugin lacks them.
    decltype(&softdpu_urom_plugin_arm) arm = nullptr;
    decltype(&softdpu_urom_plugin_host_gone) host_gone = nullptr;
    decltype(&softdpu_urom_plugin_describe) describe = nullptr;
    decltype(&softdpu_urom_plugin_fabric_down) fabric_down = nullptr;
    /// The fabric is down and the plugin cannot be told, so it gets no more commands and no progress.
    bool cut_off = false;

private:
    bool open_ = false;
};

}  // namespace softdpu::urom
