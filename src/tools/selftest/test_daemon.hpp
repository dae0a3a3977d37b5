// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/subprocess.hpp"

namespace softdpu::tool {

/// One of the installation's daemons, run for a self-test. It gets SIGTERM when this object or this thread ends.
class TestDaemon {
public:
    explicit TestDaemon(SpawnOptions options);
    ~TestDaemon();

    /// The first line of its standard output. Empty if that does not come in 20 seconds.
    std::string first_line() const;

private:
    PipeEnds output_ = make_pipe();
    std::optional<Subprocess> process_;
};

}  // namespace softdpu::tool
