// SPDX-License-Identifier: Apache-2.0
// The server's command line. As NVIDIA's, it may begin with DPDK's flags and "--".
#pragma once

#include <doca_dev.h>

#include <string>
#include <vector>

namespace softdpu::flow_server {

class Arguments {
public:
    /// Throws a Refusal.
    Arguments();
    Arguments(const Arguments&) = delete;
    Arguments& operator=(const Arguments&) = delete;
    ~Arguments();

    /// Names a mistake on standard error.
    bool read(int argc, char** argv);
    /// In the order of their ports.
    std::vector<doca_devinfo*> devices() const;

private:
    void register_flags();
    doca_devinfo* find_device(std::string_view text) const;
    void read_dpdk_flags(int argc, char** argv);

    doca_devinfo** all_ = nullptr;
    uint32_t count_ = 0;
    std::vector<doca_devinfo*> allowed_;
    std::vector<doca_devinfo*> blocked_;
};

}  // namespace softdpu::flow_server
