// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_log.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "libs/urom/protocol/message.hpp"

namespace softdpu::urom {

struct UromDaemonOptions {
    /// The ids of all the workers must fit in one Comch message.
    static constexpr uint64_t kMaxWorkers = 500;

    uint32_t log_level = DOCA_LOG_LEVEL_INFO;
    uint32_t sdk_log_level = DOCA_LOG_LEVEL_WARNING;
    uint64_t max_message = kDefaultMessageSize;
    uint64_t queue_depth = 1024;
    uint64_t max_workers = 64;
    std::string ucx_transports;
    std::vector<std::string> operations;
    std::vector<std::string> collectives;
    /// A list, with commas between.
    std::string representor = "pf0hpf";
    /// HOST:PORT, or empty for no metrics.
    std::string metrics;
    /// Set for a shared daemon.
    std::optional<gid_t> group;
    std::string group_name;
    /// The folders of UROM_PLUGIN_PATH, and then softdpu's own.
    std::vector<std::string> plugin_folders;

    /// Reads SERVICE_ARGS and then the command line. Gives an exit status if the program is to end here.
    std::optional<int> parse(int argc, char** argv);
    /// The flags that concern one node, each followed by its value.
    std::vector<std::string> node_flags() const;
    /// Those flags, for the log.
    std::string describe() const;
};

}  // namespace softdpu::urom
