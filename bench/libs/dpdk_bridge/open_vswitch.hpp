// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "libs/dpdk_bridge/traffic.hpp"

namespace softdpu::bench {

/// An Open vSwitch of our own, in a network namespace and a folder of its own, with one thread on its DPDK datapath.
/// Each flow has a rule and is in that datapath, where it stays, since the revalidators are paused.
class OpenVswitch {
public:
    static bool is_unpacked();

    explicit OpenVswitch(uint32_t flows);

    /// Returns the datapath thread's seconds. Throws unless each frame came out rewritten.
    double forward(uint64_t bursts);
    /// Tries each cache and each of the vector paths, keeps what is fastest, and names it.
    std::string tune();

private:
    /// Ends the daemons and removes the folder, also when the constructor fails.
    struct Resources {
        Resources() = default;
        Resources(const Resources&) = delete;
        Resources& operator=(const Resources&) = delete;
        ~Resources();

        std::filesystem::path folder;
        std::vector<pid_t> daemons;
    };

    /// Each takes a shell command, which runs in the folder. `attempt` keeps its output in the file "output".
    pid_t spawn(const std::string& command) const;
    bool attempt(const std::string& command) const;
    void require(const std::string& command) const;
    std::string read(const char* file) const;

    void map_order(uint32_t flows);
    void start_daemons();
    void load(uint32_t flows);

    Resources own_;
    TrafficOrder* order_ = nullptr;
};

}  // namespace softdpu::bench
