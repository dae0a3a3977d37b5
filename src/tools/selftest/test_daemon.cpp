// SPDX-License-Identifier: Apache-2.0
#include "tools/selftest/test_daemon.hpp"

#include <poll.h>
#include <unistd.h>

#include "runtime/link/net/socket.hpp"

namespace softdpu::tool {

TestDaemon::TestDaemon(SpawnOptions options) {
    options.descriptors[STDOUT_FILENO] = output_.write_end.get();
    options.parent_death_signal = SIGTERM;
    process_.emplace(options);
    output_.write_end.reset();
}

TestDaemon::~TestDaemon() {
    process_->signal(SIGTERM);
    process_->wait();
}

std::string TestDaemon::first_line() const {
    const auto deadline = RunClock::now() + std::chrono::seconds(20);
    const int fd = output_.read_end.get();
    std::string line;
    for (char next = 0; link::await(fd, POLLIN, deadline) && ::read(fd, &next, 1) == 1; line += next) {
        if (next == '\n') return line;
    }
    return {};
}

}  // namespace softdpu::tool
